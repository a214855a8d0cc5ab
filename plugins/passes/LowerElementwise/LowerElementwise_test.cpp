#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

int64_t vector_of(const TestGraph& test) {
  return dims_of(first(test, "StoreTiled").connection("tile")).back().static_size();
}

} // namespace

TEST_CASE("a vector fills the widest access of the narrowest type") {
  TestGraph test = after("LowerTensorContraction", elementwise(), "[16, 256]");
  CHECK(test.apply("LowerElementwise"));
  CHECK(test.graph().coordinates("MacroTile").empty());
  CHECK(vector_of(test) == 8);
  CHECK(element_count(dims_of(first(test, "StoreTiled").connection("tile"))) == 16);
  CHECK_RIGHT(test.interpret("--size m=17,n=259"));
}

TEST_CASE("a vector shrinks so that it does not cross the end of a row") {
  const TestGraph test = after("LowerElementwise", elementwise(), "[256, 6]");
  CHECK(vector_of(test) == 2);
  CHECK_RIGHT(test.interpret("--size m=257,n=7"));
}

TEST_CASE("broadcasts, transposes and single elements are right") {
  for (const std::string value : {"X[m,n] + S[m]", "X[m,n] * S[n]", "X[n,m] - S[]"}) {
    CAPTURE(value);
    TestGraph test = from_formula("Y[m,n] = " + value, "X='f16', S='f32', Y='f32'");
    test.apply_until("LowerElementwise");
    CHECK_RIGHT(test.interpret("--size m=11,n=21"));
  }
  TestGraph single = from_formula("Y[] = 2 * X[]", "X='f32', Y='f32'");
  single.apply_until("LowerElementwise");
  CHECK(single.graph().coordinates("MacroTile").empty());
  CHECK_RIGHT(single.interpret(""));
}

TEST_CASE("tiles that a contraction has placed are left alone") {
  CHECK_FALSE(after("LowerTensorContraction", gemm()).apply("LowerElementwise"));
}

TEST_CASE("a tile that the lanes cannot share is refused") {
  TestGraph test = after("LowerTensorContraction", elementwise(), "[4, 64]");
  first(test, "Kernel").set("waves", 3);
  CHECK_CONTAINS(refusal(std::move(test), "LowerElementwise"), "shared evenly by 192 lanes");
}
