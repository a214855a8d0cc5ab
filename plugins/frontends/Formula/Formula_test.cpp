#include "../../passes/test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

std::string refusal_of(const std::string& compute, const std::string& types) {
  return error_of([&] { from_formula(compute, types); });
}

} // namespace

TEST_CASE("a GEMM is one contraction, and C is loaded after it") {
  const TestGraph test = gemm();
  CHECK(outline(test) ==
        "Assign LoadTiled LoadTiled TensorContraction LoadTiled Assign StoreTiled");
  CHECK(first(test, "TensorContraction").connection("accumulator").type() == WS_F32);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("what the kernel file assumes becomes facts about the parameters") {
  const TestGraph aligned = gemm("gemm_f16_aligned");
  CHECK(Expr(aligned.graph().find("A")).is_multiple_of(16));
  CHECK(Expr(aligned.graph().find("stride(A, m)")).is_multiple_of(8));
  const TestGraph general = gemm();
  CHECK(Expr(general.graph().find("A")).facts().multiple_of == 2);
  CHECK(Expr(general.graph().find("stride(A, m)")).facts().multiple_of == 1);
}

TEST_CASE("an input is loaded once, and before any output is stored") {
  const TestGraph test = from_formula("T[n] = X[n] * X[n]\nY[n] = T[n] + 1\nZ[n] = T[n] - X[n]",
                                      "X='f32', Y='f32', Z='f32'");
  CHECK(outline(test) == "LoadTiled Assign Assign StoreTiled StoreTiled");
  CHECK_RIGHT(test.interpret("--size n=19 --alias Y=X"));
}

TEST_CASE("every function agrees with the reference") {
  for (const std::string value :
       {"-X[n] / 3", "abs(X[n])", "relu(X[n])", "gelu(X[n])", "silu(X[n])", "sigmoid(X[n])",
        "tanh(X[n])", "exp(X[n])", "sqrt(abs(X[n]))", "min(X[n], 0.25)", "max(X[n], 0.25)"}) {
    CAPTURE(value);
    CHECK_RIGHT(from_formula("Y[n] = " + value, "X='f32', Y='f32'").interpret("--size n=19"));
  }
}

TEST_CASE("a zero scalar clears its whole product") {
  CHECK_RIGHT(gemm().interpret("--size m=3,n=4,k=5 --arg beta=0 --fill C=nan"));
  const TestGraph test = from_formula("Y[n] = a * -X[n] * b", "X='f32', Y='f32', a='f32', b='f32'");
  CHECK_RIGHT(test.interpret("--size n=5 --arg a=0,b=inf --fill X=nan"));
  CHECK_RIGHT(test.interpret("--size n=5 --arg a=inf,b=0 --fill X=nan"));
}

TEST_CASE("factors that do not vary leave the sum") {
  const TestGraph test = from_formula("D[m,n] = sum(s * A[m,k] * S[n] * B[k,n])",
                                      "A='f16', B='f16', S='f32', D='f32', s='f32'");
  CHECK(first(test, "TensorContraction").connection("b").name() == "B_tile");
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("formulas that cannot be compiled are refused with the reason") {
  const std::string types = "A='f16', B='f16', D='f16'";
  CHECK_CONTAINS(refusal_of("D[m] = sum(A[m,k] * B[m,k]) + sum(A[m,k] * A[m,k])", types),
                 "only one sum");
  CHECK_CONTAINS(refusal_of("D[m] = sum(A[m,j,k] * B[j,k])", types), "only one index");
  CHECK_CONTAINS(refusal_of("D[m] = sum(abs(A[m,k]) * B[k])", types), "must be an input tensor");
  CHECK_CONTAINS(refusal_of("D[m] = sum(A[m,k]) + B[m]", types), "product of two tensors");
  CHECK_CONTAINS(refusal_of("D[m] = A[m] * B[m/4]", types), "a divided index");
  CHECK_CONTAINS(refusal_of("B[m] = A[m]\nD[m,n] = A[m]", types), "the same indices on its left");
  CHECK_CONTAINS(refusal_of("D[m] = A[m]", "A='e2m1', D='f16'"), "e2m1 tensors cannot be compiled");
}
