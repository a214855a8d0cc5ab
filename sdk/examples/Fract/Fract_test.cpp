#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string kernel = read_file(WAVESMITH_TEST_DIR "/kernel.toml");
const std::string pipeline = WAVESMITH_TEST_DIR "/pipeline.toml";

} // namespace

TEST_CASE("the function is one instruction, and agrees with its reference") {
  TestGraph test(kernel, "", pipeline);
  test.compile();
  CHECK_CONTAINS(test.file(".s"), "v_fract_f32");
  CHECK_FALSE(contains(test.file(".s"), "v_floor_f32"));
  CHECK_RIGHT(test.interpret());
  CHECK_RIGHT(test.execute("EmitAMDGPU"));
}

TEST_CASE("a target without the instruction computes the definition") {
  TestGraph test(kernel, "sm_80", pipeline);
  test.compile();
  CHECK_CONTAINS(test.file(".ptx"), "cvt.rmi.f32.f32");
}

TEST_CASE("another instruction in its place is caught") {
  TestGraph test(kernel, "", pipeline);
  test.apply_until("ScheduleMultiplyAndLDS");
  const TestGraph wrong(replaced(test.text(), "v_fract_f32", "v_trunc_f32"));
  CHECK(wrong.execute("EmitAMDGPU").status == 1);
}
