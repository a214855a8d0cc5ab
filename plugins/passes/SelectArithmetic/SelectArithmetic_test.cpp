#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// The graph's text, once its values are checked.
std::string selected(const std::string& value, const std::string& type,
                     const std::string& options = "") {
  TestGraph test = from_formula("Y[n] = " + value, "X='f32', Y='" + type + "'");
  test.apply_until("Simplify");
  test.apply("SelectArithmetic", options);
  CHECK_RIGHT(test.interpret("--size n=300"));
  return test.text();
}

} // namespace

TEST_CASE("a product is fused with a sum, but not with a difference") {
  CHECK_CONTAINS(selected("X[n] * X[n] + 3", "f32"), "fma(");
  CHECK_FALSE(contains(selected("X[n] * X[n] - X[n]", "f32"), "fma("));
  CHECK_FALSE(contains(selected("X[n] * X[n] + 3", "f32", "fuse = false"), "fma("));
}

TEST_CASE("quick functions serve only outputs that have no room for their error") {
  for (const auto& [value, quick] : {std::pair{"exp(X[n])", "quick_exp2"},
                                     {"rsqrt(X[n]^2 + 1)", "quick_rsqrt"},
                                     {"3 / X[n]", "quick_rcp"}}) {
    CHECK_CONTAINS(selected(value, "bf16"), quick);
    CHECK_FALSE(contains(selected(value, "f32"), quick));
    CHECK_FALSE(contains(selected(value, "i8"), quick));
    CHECK_FALSE(contains(selected(value, "bf16", "quick = false"), quick));
  }
}

TEST_CASE("nor do they feed what would magnify their error") {
  for (const char* value : {"floor(6 / X[n])", "where(exp(X[n]) > 1, 5, 7)", "sin(exp(X[n]))"})
    CHECK_FALSE(contains(selected(value, "f16"), "quick_"));
}

TEST_CASE("what is compared with another computed value is not fused") {
  CHECK_FALSE(contains(selected("where(X[n] * X[n] + 3 > X[n], 1, 2)", "f32"), "fma("));
  CHECK_CONTAINS(selected("where(X[n] * X[n] + 3 > 4, 1, 2)", "f32"), "fma(");
}
