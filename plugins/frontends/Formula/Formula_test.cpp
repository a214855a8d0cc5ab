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
        "tanh(X[n])", "exp(X[n])", "sqrt(abs(X[n]))", "min(X[n], 0.25)", "max(X[n], 0.25)",
        "fmin(X[n], 0.25)", "fmax(X[n], 0.25)", "X[n] // 0.25", "7 // X[n]"}) {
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

TEST_CASE("a sign or a divisor that does not vary leaves the operands plain") {
  const TestGraph test =
      from_formula("D[m,n] = sum(-A[m,k] * B[n,k] / 8)", "A='f16', B='f16', D='f32'");
  CHECK(outline(test) == "Assign LoadTiled LoadTiled TensorContraction Assign StoreTiled");
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("brackets and temporaries open where the types prove that nothing can overflow") {
  for (const char* compute : {"T[m,k] = A[m,k] * P[m]\nD[m,n] = sum(T[m,k] * B[n,k] * Q[n])",
                              "D[m,n] = sum((A[m,k] / P[m]) * (B[n,k] / Q[n]))"})
    for (const std::string type : {"f16", "i8", "bf16", "f32"}) {
      CAPTURE(compute);
      CAPTURE(type);
      const TestGraph test =
          from_formula(compute, fmt::format("A='{0}', B='{0}', P='f32', Q='f32', D='f32'", type));
      const Coord operand = first(test, "TensorContraction").connection("a");
      CHECK((operand.name() == "A_tile") == (type == "f16" || type == "i8"));
      CHECK_RIGHT(test.interpret(ragged));
    }
}

TEST_CASE("values and their scales may come in brackets, and still need no mask") {
  const TestGraph test =
      from_formula("T[n,k] = B[n,k] * Q[n,k/32]\nD[m,n] = sum((A[m,k] * P[m,k/32]) * T[n,k])",
                   "A='e2m1', B='e2m1', P='e8m0', Q='e8m0', D='f32'", "gfx950");
  CHECK(test.text().find("select") == std::string::npos);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("every sum becomes a matrix product") {
  const std::string types = "A='f16', B='f32', D='f32'";
  for (const auto& [compute, sizes] : std::vector<std::pair<std::string, std::string>>{
           {"D[m] = sum(A[m,k] * B[k])", "m=5,k=7"},
           {"D[] = sum(A[k] * B[k])", "k=7"},
           {"D[m] = sum(A[m,k] * B[m,k])", "m=5,k=7"},
           {"D[m,n] = sum(A[m,k]) + B[m,n]", "m=5,n=3,k=7"},
           {"D[m,n] = sum(abs(A[m,k] - B[n,k]))", "m=5,n=3,k=7"},
           {"D[m,n] = sum(A[m,k] * B[n,j,k])", "m=5,n=3,j=2,k=7"},
           {"D[m] = sum(A[m,k] * B[m/2,k/4])", "m=5,k=7"},
           {"T[m,k] = exp(A[m,k])\nD[m,n] = sum(T[m,k] * B[k,n])", "m=5,n=3,k=7"}}) {
    CAPTURE(compute);
    const TestGraph test = from_formula(compute, types);
    CHECK(count(test, "TensorContraction") == 1);
    CHECK_RIGHT(test.interpret("--size " + sizes));
  }
}

TEST_CASE("a sum that is written twice is computed once") {
  const TestGraph test =
      from_formula("D[m,n] = sum(A[m,k] * B[n,k])\nE[n,m] = relu(sum(A[m,k] * B[n,k]))",
                   "A='f16', B='f16', D='f32', E='f16'");
  CHECK(count(test, "TensorContraction") == 1);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("formulas that cannot be compiled are refused with the place and the reason") {
  const std::string types = "A='f16', B='f16', D='f16'";
  CHECK_CONTAINS(refusal_of("D[m] = sum(A[m,k]) + sum(B[m,k])", types),
                 "only one sum; give this one a kernel of its own\n"
                 "  D[m] = sum(A[m,k]) + sum(B[m,k])\n"
                 "                       ^");
  CHECK_CONTAINS(refusal_of("D[m] = sum(sum(A[m,j,k]) * B[j])", types), "only one sum");
  CHECK_CONTAINS(refusal_of("T[m] = sum(A[m,n])\nD[m,n] = B[m,n] / T[m]", types),
                 "runs over n, which is also an index of the output");
  CHECK_CONTAINS(refusal_of("B[m] = A[m]\nD[m,n] = A[m]", types),
                 "test:3: the outputs of a kernel must all have the same indices");
  CHECK_CONTAINS(refusal_of("D[m] = sum(A[m,k])", "A='i32', D='i32'"),
                 "no matrix instruction takes i32");
}

TEST_CASE("a type that the target lacks is refused with those that it has") {
  CHECK_CONTAINS(refusal_of("D[m] = A[m]", "A='e2m1', D='f16'"),
                 "A is e2m1, which gfx942 does not have; it has f64, f32");
  CHECK_CONTAINS(refusal_of("D[m] = A[m]", "A='f16', D='e5m2'"),
                 "D is e5m2, which gfx942 does not have; its encoding of that format is e5m2fnuz");
  CHECK_CONTAINS(error_of([] { from_formula("D[m] = A[m]", "A='f16', D='e2m1'", "gfx950"); }),
                 "can be read but not stored");
}
