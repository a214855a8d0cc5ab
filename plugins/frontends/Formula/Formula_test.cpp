#include "../../passes/test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

std::string refusal_of(const std::string& compute, const std::string& types) {
  return error_of([&] { from_formula(compute, types); });
}

} // namespace

TEST_CASE("a GEMM is one Reduce, and C is loaded after it") {
  const TestGraph test = gemm();
  CHECK(outline(test) == "LoadTiled LoadTiled Assign Reduce LoadTiled Assign StoreTiled");
  CHECK(first(test, "Reduce").connection("result").type() == WS_F32);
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
  CHECK(outline(test) == "LoadTiled Assign Assign Assign StoreTiled StoreTiled");
  CHECK_RIGHT(test.interpret("--size n=19 --alias Y=X"));
}

TEST_CASE("every function agrees with the reference") {
  for (const std::string value : {"-X[n] / 3",
                                  "abs(X[n])",
                                  "relu(X[n])",
                                  "gelu(X[n])",
                                  "silu(X[n])",
                                  "sigmoid(X[n])",
                                  "tanh(X[n])",
                                  "exp(X[n])",
                                  "sqrt(abs(X[n]))",
                                  "min(X[n], 0.25)",
                                  "max(X[n], 0.25)",
                                  "fmin(X[n], 0.25)",
                                  "fmax(X[n], 0.25)",
                                  "X[n] // 0.25",
                                  "7 // X[n]",
                                  "log(abs(X[n]))",
                                  "log2(abs(X[n]))",
                                  "exp2(X[n])",
                                  "rsqrt(abs(X[n]))",
                                  "erf(X[n])",
                                  "sin(X[n])",
                                  "cos(X[n])",
                                  "pow(abs(X[n]), X[n])",
                                  "-X[n]^3",
                                  "floor(X[n])",
                                  "round(X[n])",
                                  "X[n] % 0.75",
                                  "bf16(X[n])",
                                  "where(X[n] > 0 and not n == 3, X[n], -inf)",
                                  "X[n] - X[n - 1] + size(n)"}) {
    CAPTURE(value);
    CHECK_RIGHT(from_formula("Y[n] = " + value, "X='f32', Y='f32'").interpret("--size n=19"));
  }
}

TEST_CASE("a zero scalar clears its whole product") {
  CHECK_RIGHT(gemm().interpret("--size m=3,n=4,k=5 --arg beta=0 --fill C=nan"));
  const TestGraph test = from_formula("Y[n] = a * -X[n] * b", "X='f32', Y='f32', a='f32', b='f32'");
  CHECK_RIGHT(test.interpret("--size n=5 --arg a=0,b=inf --fill X=nan"));
  CHECK_RIGHT(test.interpret("--size n=5 --arg a=inf,b=0 --fill X=nan"));
  for (const char* reduction : {"mean(n: ", "mean(n if n > 1: ", "sum(n if n > 1: ", "max(n: "})
    CHECK_RIGHT(
        from_formula(fmt::format("Y[] = {}X[n] * a)", reduction), "X='f32', Y='f32', a='f32'")
            .interpret("--size n=5 --arg a=0 --fill X=nan"));
}

TEST_CASE("factors that do not vary leave the sum") {
  const TestGraph test = from_formula("D[m,n] = sum(s * A[m,k] * S[n] * B[k,n])",
                                      "A='f16', B='f16', S='f32', D='f32', s='f32'");
  CHECK(first(test, "Reduce").get("factors").exprs().size() == 2);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("a sign or a divisor that does not vary leaves the operands plain") {
  const TestGraph test =
      from_formula("D[m,n] = sum(-A[m,k] * B[n,k] / 8)", "A='f16', B='f16', D='f32'");
  CHECK(outline(test) == "LoadTiled LoadTiled Assign Reduce Assign StoreTiled");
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
      const Expr factor = first(test, "Reduce").get("factors").exprs().front();
      CHECK((references(factor) == std::vector{test.graph().find("%A_tile")}) ==
            (type == "f16" || type == "i8"));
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

TEST_CASE("every sum becomes one Reduce") {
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
    CHECK(count(test, "Reduce") == 1);
    CHECK_RIGHT(test.interpret("--size " + sizes));
  }
}

TEST_CASE("a sum that is written twice is computed once") {
  const TestGraph test =
      from_formula("D[m,n] = sum(A[m,k] * B[n,k])\nE[n,m] = relu(sum(A[m,k] * B[n,k]))",
                   "A='f16', B='f16', D='f32', E='f16'");
  CHECK(count(test, "Reduce") == 1);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("reductions may be many, nested and conditional, and outputs of any shape") {
  for (const char* compute :
       {"D[m] = sum(A[m,k]) + max(k: B[m,k])", "D[m] = sum(k: min(m: A[m,k]) * B[m,k])",
        "T[m] = mean(k: A[m,k])\nD[m,k] = B[m,k] - T[m]", "B[m] = sum(A[m,k])\nD[m,k] = A[m,k]",
        "D[m] = mean(k if k < m: A[m,k] + B[m,k])", "D[m] = argmax(k: A[m,k]) + B[m]",
        "B[m,k/4] = max(k: A[m,k])\nD[m,k] = A[m,k] - B[m,k/4]",
        "T[m,k] = sum(k: A[m,k]) * B[m,k]\nD[m,k/4] = sum(k: T[m,k])",
        "T[m] = sum(A[m,k])\nD[m] = T[m - 1] + B[m] if m > 1"}) {
    CAPTURE(compute);
    CHECK_RIGHT(from_formula(compute, "A='f16', B='f32', D='f32'").interpret("--size m=5,k=11"));
  }
}

TEST_CASE("a type that a target's file leaves out is refused with those that it has") {
  const TemporaryFolder folder;
  const std::string target = folder.write(
      "own.toml", replaced(read_file(config_path("targets/gfx942.toml")), R"("e2m1", )", ""));
  CHECK_CONTAINS(error_of([&] { from_formula("D[m] = A[m]", "A='e2m1', D='f16'", target); }),
                 "A is e2m1, which gfx942 does not have; it has f64, f32");
}

TEST_CASE("a stochastic cast takes an i32 as its seed") {
  CHECK_CONTAINS(refusal_of("D[m] = bf16(A[m], s)", "A='f32', s='f32', D='bf16'"), "seed");
}
