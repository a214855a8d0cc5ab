#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string kernel = read_file(WAVESMITH_TEST_DIR "/kernel.toml");
const std::string pipeline = WAVESMITH_TEST_DIR "/pipeline.toml";

} // namespace

TEST_CASE("a product stays right, through registers and with loads straight into LDS") {
  for (const char* target : {"gfx942", "gfx950"}) {
    TestGraph test(kernel, target, pipeline);
    test.apply_until("DrainWaits");
    CHECK_FALSE(contains(test.text(), "await("));
    CHECK_RIGHT(test.execute("EmitAMDGPU", "--size m=70,n=40,k=320"));
  }
}

TEST_CASE("no wait is counted, unlike those of the default pipeline") {
  TestGraph drained(kernel, "", pipeline);
  drained.compile();
  CHECK_FALSE(contains(drained.file(".s"), "lgkmcnt(1)"));
  TestGraph counted(kernel);
  counted.apply_until("InsertWaits");
  CHECK_CONTAINS(counted.text(), "lgkmcnt: 1)");
}
