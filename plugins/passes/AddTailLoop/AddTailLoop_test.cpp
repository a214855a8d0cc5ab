#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

TEST_CASE("the loop keeps the whole steps, and a masked tail takes the last") {
  TestGraph test = copy_kernel(each_step(load_x + store_x));
  CHECK(test.apply("AddTailLoop"));
  const std::vector<Op> loops = test.graph().ops("ForLoop");
  REQUIRE(loops.size() == 2);
  CHECK(loops[0].resolve("end").text() == "n / 128");
  CHECK(loops[1].resolve("begin") == loops[0].resolve("end"));
  CHECK(loops[1].get("tail").boolean());
  for (const char* tensor : {"X", "Y"}) {
    CHECK(is_inside(accesses_to(loops[0], tensor).at(0), 0));
    CHECK_FALSE(is_inside(accesses_to(loops[1], tensor).at(0), 0));
  }
  for (const std::string n : {"0", "5", "256", "300"})
    CHECK_RIGHT(test.interpret("--size n=" + n));
  CHECK_FALSE(test.apply("AddTailLoop"));
}

TEST_CASE("a GEMM loses only the mask along k") {
  const TestGraph test = after("AddTailLoop", gemm());
  const Op load = accesses_to(first(test, "ForLoop"), "A").at(0);
  CHECK_FALSE(is_inside(load, 0));
  CHECK(is_inside(load, 1));
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("a size that is a multiple of the step needs no tail") {
  TestGraph test(replaced(copy_kernel(each_step(load_x + store_x)).text(), "min: 0",
                          "multiple_of: 128, min: 0"));
  CHECK(test.apply("AddTailLoop"));
  CHECK(count(test, "ForLoop") == 1);
  CHECK(is_inside(first(test, "LoadTiled"), 0));
  CHECK_CONTAINS(test.remarks().at(0), "every step of %step is whole");
  CHECK_RIGHT(test.interpret("--size n=256"));
}

TEST_CASE("an index that leaves its step keeps its mask") {
  for (const std::string index : {"[%i + 1]", "[%i - 1]", "[%thread]"}) {
    CAPTURE(index);
    CHECK_FALSE(copy_kernel(each_step(replaced(load_x, "[%i]", index))).apply("AddTailLoop"));
  }
}

TEST_CASE("a parallel loop is left alone") {
  CHECK_FALSE(copy_kernel(each_step(load_x + store_x, "parallel: true")).apply("AddTailLoop"));
}

TEST_CASE("a computed operand keeps its mask only in the tail") {
  const TestGraph test = after("AddTailLoop", from_formula("Y[m,n] = sum(exp(X[m,k]) * W[n,k])",
                                                           "X='f32', W='f32', Y='f32'"));
  const auto is_masked = [](Op loop) {
    return std::ranges::any_of(loop.descendants("Assign"),
                               [](Op op) { return contains(op.text(), "select("); });
  };
  const Op loop = first(test, "ForLoop");
  CHECK_FALSE(is_masked(loop));
  CHECK(is_masked(loop.successors().at(0)));
  CHECK_RIGHT(test.interpret("--size m=37,n=5,k=53"));
}

TEST_CASE("the remark does not spell out an end that differs between workgroups") {
  const Outcome outcome = run_wavesmith("opt " + quote(config_path("kernels/gemm_f16.toml")) +
                                        " --set SplitK.splits=2 --until AddTailLoop --remarks");
  CHECK_CONTAINS(outcome.err, "%k_block ends at its last whole step");
}
