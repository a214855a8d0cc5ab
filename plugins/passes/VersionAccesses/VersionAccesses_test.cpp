#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

TEST_CASE("straight code gets a fast version with promises, and a general one without") {
  TestGraph test = after("AddTailLoop", elementwise(), "[8, 256]");
  CHECK(test.apply("VersionAccesses"));
  CHECK(outline(test) ==
        "Conditional{LoadTiled Assign StoreTiled else LoadTiled Assign StoreTiled}");
  const std::vector<Op> loads = test.graph().ops("LoadTiled");
  CHECK(loads.at(0).get("whole").integer() == 8);
  CHECK(loads.at(0).get("max_stride").integer() * 8 * 2 < INT32_MAX);
  CHECK_FALSE(loads.at(1).get("whole"));
  CHECK_FALSE(loads.at(1).get("max_stride"));
  CHECK_RIGHT(test.interpret("--size m=9,n=264"));
  CHECK_RIGHT(test.interpret("--size m=9,n=37"));
  const int64_t beyond = loads[0].get("max_stride").integer() + 1;
  CHECK_RIGHT(test.interpret("--size m=1,n=8 --stride X=" + std::to_string(beyond)));
}

TEST_CASE("a loop's tail is its fallback too") {
  TestGraph test = after("AddTailLoop", gemm());
  const size_t multiplies = count(test, "Multiply");
  CHECK(test.apply("VersionAccesses"));
  CHECK(count(test, "Multiply") == multiplies);
  const std::vector<Op> loads = accesses_to(first(test, "Kernel"), "A");
  REQUIRE(loads.size() == 2);
  CHECK_FALSE(loads[1].get("max_stride"));
  CHECK(mentions(first(test, "ForLoop").resolve("end"), test.graph().find("stride(A, m)")));
  CHECK_RIGHT(test.interpret(ragged));
  const int64_t beyond = loads[0].get("max_stride").integer() + 1;
  CHECK_RIGHT(test.interpret("--size m=1,n=5,k=53 --stride A=" + std::to_string(beyond)));
}

TEST_CASE("a loop without a tail is given one") {
  TestGraph test = after("LowerElementwise", gemm());
  CHECK(test.apply("VersionAccesses"));
  CHECK(count(test, "Multiply") == 2);
  CHECK(first(test, "LoadTiled").get("whole").integer() == 8);
  CHECK_RIGHT(test.interpret("--size m=5,n=7,k=40"));
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("accesses of single elements are left alone") {
  CHECK_FALSE(copy_kernel(each_step(load_x + store_x)).apply("VersionAccesses"));
}
