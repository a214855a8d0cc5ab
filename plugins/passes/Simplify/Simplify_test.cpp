#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

std::string simplified(const std::string& body) {
  TestGraph test = copy_kernel(each_step(body));
  CHECK(test.apply("Simplify"));
  CHECK_RIGHT(test.interpret("--size n=300"));
  CHECK_FALSE(test.apply("Simplify"));
  return outline(first(test, "ForLoop"));
}

const std::string copy = load_x + store_x;

} // namespace

TEST_CASE("a decided branch takes the place of its Conditional") {
  const std::string spoil = "Assign(result: %x, value: f32(7))\n";
  CHECK(simplified(load_x + when("n >= 0", store_x)) == "LoadTiled StoreTiled");
  CHECK(simplified(replaced(when("n < 0", spoil), "}\n", "} else {\n" + load_x + "}\n") +
                   store_x) == "LoadTiled StoreTiled");
  CHECK(simplified(when("n > 0", copy)) == "Conditional{LoadTiled StoreTiled}");
}

TEST_CASE("what is empty or never runs goes") {
  CHECK(simplified(copy + when("n > 5", "NOP()\n")) == "LoadTiled StoreTiled");
  TestGraph test = copy_kernel(replaced(each_step(copy), "ceil_div(n, 128)", "0"));
  test.apply("Simplify");
  CHECK(outline(test).empty());
}

TEST_CASE("results that nothing reads go, even if they read each other or themselves") {
  const std::string dead = "Assign(result: %y, value: %x)\nAssign(result: %y, value: %y + 1)\n";
  CHECK(simplified(copy + when("n > 5", dead)) == "LoadTiled StoreTiled");
  CHECK(simplified(through_lds + "NOP()\n") == "LoadTiled StoreLDSTile LoadLDSTile StoreTiled");
}

TEST_CASE("a register that only a condition reads stays") {
  TestGraph test = copy_kernel("Assign(result: %v, value: n)\n" + when("%v > 0", each_step(copy)),
                               R"(%v = Variable(type: "i64", time: "workgroup"))");
  test.apply("Simplify");
  CHECK(count(test, "Assign") == 1);
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("an edge that others imply goes") {
  TestGraph test = copy_kernel(each_step(through_lds));
  link(first(test, "LoadTiled"), first(test, "StoreTiled"));
  test.apply("Simplify");
  CHECK(first(test, "StoreTiled").predecessors() == std::vector{first(test, "LoadLDSTile")});
}

TEST_CASE("unused coordinates go, but parameters stay") {
  TestGraph test = copy_kernel(each_step(copy), R"(spare = Parameter(type: "f32"))");
  test.apply("Simplify");
  for (const char* name : {"%lds", "%y", "%j", "%mirror"})
    CHECK_FALSE(test.graph().find(name));
  for (const char* name : {"spare", "%x", "%thread"})
    CHECK(test.graph().find(name));
}

TEST_CASE("a product needs no zero rule where its scalar is known not to be zero") {
  TestGraph test = after("ConstantPropagation", gemm());
  CHECK_CONTAINS(test.text(), "scale(beta, ");
  test.apply("Simplify");
  CHECK_FALSE(contains(test.text(), "scale("));
  CHECK_RIGHT(test.interpret("--size m=3,n=4,k=5 --arg beta=0 --fill C=nan"));
}
