#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

TEST_CASE("unused arguments go, and the others stay") {
  TestGraph test = addressed_copy(each_step(load_x + store_x),
                                  R"(%spare = Argument(type: "i32", value: n / 3))");
  const Op kernel = first(test, "Kernel");
  kernel.set("arguments", std::vector{test.graph().find("%spare")});
  test.apply("LowerArguments");
  CHECK(test.apply("CleanArguments"));
  const std::vector<Coord> arguments = coordinates_of(kernel.get("arguments"));
  CHECK(arguments.size() == 3);
  CHECK_FALSE(is_in(arguments, test.graph().find("%spare")));
  CHECK_RIGHT(test.execute("EmitAMDGPU", "--size n=300"));
  CHECK_FALSE(test.apply("CleanArguments"));
}
