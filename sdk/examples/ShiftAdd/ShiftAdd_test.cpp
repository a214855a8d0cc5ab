#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string kernel = read_file(WAVESMITH_TEST_DIR "/kernel.toml");
const std::string pipeline = WAVESMITH_TEST_DIR "/pipeline.toml";

size_t shifts_in(TestGraph& test) {
  test.compile();
  const std::string assembly = test.file(".s");
  size_t shifts = 0;
  for (size_t at = 0; (at = assembly.find("v_lshlrev_b32", at + 1)) != std::string::npos;)
    ++shifts;
  return shifts;
}

} // namespace

TEST_CASE("a product has fewer shifts") {
  TestGraph fused(kernel, "", pipeline);
  TestGraph plain(kernel);
  CHECK(shifts_in(fused) < shifts_in(plain));
}

TEST_CASE("and stays right") {
  for (const char* target : {"gfx942", "gfx950"}) {
    TestGraph test(kernel, target, pipeline);
    test.apply_until("ShiftAdd");
    CHECK_RIGHT(test.execute("EmitAMDGPU", "--size m=70,n=40,k=320"));
  }
}
