#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string kernel = read_file(WAVESMITH_TEST_DIR "/kernel.toml");

} // namespace

TEST_CASE("the new operation reads back from text, and the interpreter runs it") {
  TestGraph test(kernel);
  CHECK(test.apply("FindSigmoids"));
  CHECK(TestGraph(test.text()).graph().ops("Sigmoid").size() == 1);
  CHECK_RIGHT(test.interpret());
  CHECK_FALSE(test.apply("FindSigmoids"));
}

TEST_CASE("once lowered, it becomes right code with no division") {
  TestGraph test(kernel);
  test.apply("FindSigmoids");
  CHECK(test.apply("LowerSigmoids"));
  CHECK(test.graph().ops("Sigmoid").empty());
  test.apply_until("ScheduleMultiplyAndLDS", {"ChooseTiling.large=false"});
  CHECK_RIGHT(test.execute("EmitAMDGPU"));
  test.apply("EmitAMDGPU");
  CHECK_FALSE(contains(test.file(".s"), "v_div_"));
}

TEST_CASE("the contracts keep the two passes in order") {
  CHECK_CONTAINS(error_of([] { TestGraph(kernel).apply("LowerSigmoids"); }),
                 "needs the property 'sigmoids_found'");
}
