#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// The kernel as the project's pipeline leaves it just before the pass.
TestGraph selected() {
  TestGraph test(read_file(WAVESMITH_TEST_DIR "/kernel.toml"), "",
                 WAVESMITH_TEST_DIR "/pipeline.toml");
  test.apply_until("SelectInstructions");
  return test;
}

} // namespace

TEST_CASE("the stores get their hint, and the kernel stays right") {
  TestGraph test = selected();
  CHECK(test.apply("MyPass", "bits = 18"));
  CHECK(test.report("hinted_stores").integer() > 0);
  CHECK_RIGHT(test.execute("EmitAMDGPU"));
  test.compile();
  CHECK_CONTAINS(test.file(".s"), " nt sc1");
}

TEST_CASE("a bit that the hardware lacks is refused") {
  TestGraph test = selected();
  CHECK_CONTAINS(error_of([&] { test.apply("MyPass", "bits = 4"); }), "1, 2 and 16, not 4");
}
