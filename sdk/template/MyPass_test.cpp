#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// A kernel as the default pipeline leaves it where pipeline.toml puts the pass.
TestGraph scheduled(const std::string& path) {
  TestGraph test(read_file(path));
  test.apply_until("ScheduleMultiplyAndLDS");
  return test;
}

const std::string kernel = WAVESMITH_TEST_DIR "/kernel.toml";

} // namespace

TEST_CASE("the loops get their priority, and the kernel stays right") {
  TestGraph test = scheduled(kernel);
  CHECK(test.apply("MyPass", "level = 3"));
  CHECK_CONTAINS(test.text(), "SetPriority(level: 3)");
  CHECK_RIGHT(test.interpret());
  CHECK_RIGHT(test.execute("EmitAMDGPU"));
}

TEST_CASE("a kernel that multiplies no matrices is left alone") {
  TestGraph test = scheduled(config_path("kernels/axpby.toml"));
  CHECK_FALSE(test.apply("MyPass"));
  CHECK_CONTAINS(test.remarks().at(0), "no loop multiplies");
}

TEST_CASE("a level that the hardware lacks is refused") {
  TestGraph test = scheduled(kernel);
  CHECK_CONTAINS(error_of([&] { test.apply("MyPass", "level = 4"); }), "from 1 to 3, not 4");
}
