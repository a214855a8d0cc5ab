#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// `weight` stands in a sum of products. It may use the scores S and their maximum M.
TestGraph with_weight(const std::string& weight) {
  return from_formula("M[q] = max(t: S[q,t])\nO[q,e] = sum(t: " + weight + " * V[t,e])",
                      "S='f32', V='f32', O='f32'");
}

const std::string sizes = "--size q=5,t=37,e=6";

} // namespace

TEST_CASE("a sum of exponentials is freed from its maximum, and keeps its value") {
  for (const char* weight : {"exp(S[q,t] - M[q])", "exp2(S[q,t] - M[q])", "f16(exp(S[q,t] - M[q]))",
                             "exp(S[q,t] - max(M[q], 3))", "exp(S[q,t] - M[q]) / (1 + abs(M[q]))",
                             "where(t > q, exp(S[q,t] - M[q]), 0)"}) {
    CAPTURE(weight);
    TestGraph test = with_weight(weight);
    CHECK(test.apply("RescaleSums"));
    CHECK_CONTAINS(test.text(), "headroom");
    CHECK_RIGHT(test.interpret(sizes));
    CHECK_RIGHT(test.interpret("--size q=5,t=0,e=6"));
  }
}

TEST_CASE("a term that one factor cannot correct is left alone") {
  for (const char* weight :
       {"tanh(S[q,t] - M[q])", "(exp(S[q,t] - M[q]) + 1)", "exp(2 * S[q,t] - M[q])",
        "where(S[q,t] > M[q] - 1, exp(S[q,t] - M[q]), 0)", "e2m1(exp(S[q,t] - M[q]))"}) {
    CAPTURE(weight);
    CHECK_FALSE(with_weight(weight).apply("RescaleSums"));
  }
}

TEST_CASE("a weight may pass 1 only as far as its type holds it") {
  const auto headroom = [](const std::string& weight) {
    TestGraph test = with_weight(weight);
    test.apply("RescaleSums");
    for (const Op assign : test.graph().ops("Assign"))
      if (assign.get("headroom"))
        return assign.get("headroom").integer();
    return int64_t{-1};
  };
  CHECK(headroom("bf16(exp(S[q,t] - M[q]))") == 8);
  CHECK(headroom("e4m3fnuz(exp(S[q,t] - M[q]))") == 7);
  CHECK(headroom("e4m3(448 * exp(S[q,t] - M[q]))") == 0);
}

TEST_CASE("a softmax with no product beside it keeps its row in registers instead") {
  TestGraph test = from_formula("Y[m] = sum(k: exp(X[m,k] - max(k: X[m,k])))", "X='f32', Y='f32'");
  CHECK_FALSE(test.apply("RescaleSums"));
  CHECK_CONTAINS(test.remarks().at(0), "no sum beside a matrix product");
}
