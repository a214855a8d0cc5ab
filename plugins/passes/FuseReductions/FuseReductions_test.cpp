#include "../test_support.hpp"

#include <fmt/format.h>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// The reductions of each kernel, as in "PP R" for two products and then one other reduction. Also
/// checks the planned graph at `sizes`.
std::string plan_of(TestGraph test, const std::string& sizes) {
  test.apply_until("FuseReductions");
  CHECK_RIGHT(test.interpret("--size " + sizes));
  std::vector<std::string> kernels;
  for (const Op kernel : test.graph().ops("Kernel"))
    kernels.push_back(std::string(kernel.descendants("TensorContraction").size(), 'P') +
                      std::string(kernel.descendants("Reduce").size(), 'R'));
  return fmt::format("{}", fmt::join(kernels, " "));
}

TestGraph with_product(const std::string& rest, const std::string& types = "") {
  return from_formula("H[m,n] = sum(A[m,k] * B[n,k])\n" + rest,
                      "A='f16', B='f16', D='f32'" + types);
}

constexpr const char* cube = "m=5,n=6,k=64";

} // namespace

TEST_CASE("reductions of one shape share a kernel, with outputs for each row or each element") {
  CHECK(plan_of(gemm("layernorm"), "m=3,k=9") == "RR");
  CHECK(plan_of(gemm("rmsnorm_fp8"), "m=3,k=9") == "RR");
  CHECK(plan_of(gemm("swiglu"), cube) == "PP");
}

TEST_CASE("a long chain of reductions starts afresh, unless its rows stay in registers") {
  const auto chain = [](int length, const std::string& sizes) {
    std::string compute;
    for (int i = 0; i < length; ++i)
      compute += fmt::format("T{1}[m,k] = T{0}[m,k] / max(k: T{0}[m,k]^2 + 1) + 1\n", i, i + 1);
    return plan_of(TestGraph(fmt::format("name = 'test'\ncompute = '''{}'''\n"
                                         "types = {{T0='f32', T{}='f32'}}\n{}",
                                         compute, length, sizes)),
                   "m=3,k=9");
  };
  CHECK(chain(8, "") == "RRRRRRRR");
  CHECK(chain(18, "") == "RRRRRRRR RRRRRRRR RR");
  CHECK(chain(10, "sizes = {k = 9}") == "RRRRRRRRRR");
}

TEST_CASE("an operand that needs a reduction comes from an earlier kernel") {
  CHECK(plan_of(from_formula(
                    "N[m,k] = f16(A[m,k] / max(k: A[m,k]^2 + 1))\nD[m,n] = sum(N[m,k] * B[n,k])",
                    "A='f16', B='f16', D='f32'"),
                cube) == "R P");
}

TEST_CASE("each tile of a product reduces its own results") {
  CHECK(plan_of(gemm("gemm_amax"), cube) == "PR R");
  CHECK(plan_of(with_product("D[n] = sum(m: H[m,n]) / sum(m: H[m,n]^2 + 1)"), cube) == "PRR RR");
}

TEST_CASE("a product that is needed again after its reduction is computed only once") {
  CHECK(plan_of(with_product("D[m,n] = H[m,n] - max(n: H[m,n])"), cube) == "P R");
}

TEST_CASE("a long reduction with few results is shared between workgroups") {
  const auto for_rows = [](int64_t rows, int64_t length) {
    return plan_of(
        expecting({{"m", rows}, {"k", length}},
                  from_formula("D[m] = sum(k: X[m,k]) * max(k: X[m,k])", "X='f32', D='f32'")),
        "m=3,k=20000");
  };
  CHECK(for_rows(1, 8192) == "RR");
  CHECK(for_rows(1, 1 << 20) == "RR RR");
  CHECK(for_rows(4096, 1 << 20) == "RR");
}

TEST_CASE("no output is stored while a later kernel still needs the input that it may replace") {
  TestGraph test = from_formula("D[m,k] = X[m,k] - mean(k: X[m,k])\nS[k] = sum(m: X[m,k])",
                                "X='f32', D='f32', S='f32'");
  test.apply_until("FuseReductions");
  CHECK(accesses_to(test.graph().ops("Kernel").back(), "D").size() == 1);
  CHECK_RIGHT(test.interpret("--size m=4,k=7 --alias D=X"));
}

TEST_CASE("the indices of one side count as one, if the last alone would waste its tiles") {
  const auto axes_for = [](int64_t rows) {
    TestGraph test =
        expecting({{"b", 64}, {"m", rows}},
                  from_formula("D[b,m,n] = sum(A[b,m,k] * B[k,n])", "A='f16', B='f16', D='f32'"));
    test.apply_until("FuseReductions");
    CHECK_RIGHT(test.interpret("--size b=3,m=2,n=5,k=7"));
    return first(test, "TensorContraction").connection("accumulator").get("axes").items().size();
  };
  CHECK(axes_for(1) == 2);
  CHECK(axes_for(4096) == 3);
}

TEST_CASE(
    "operands whose last subscript steps through a window are first copied in another order") {
  const auto convolution = [](const std::string& x, const std::string& w) {
    return plan_of(
        expecting({{"r", 3}}, from_formula(fmt::format("Y[o,p] = sum(c, r: X[{}] * W[{}])", x, w),
                                           fmt::format("X='f16[{}]', W='f16', Y='f32'",
                                                       x[0] == 'c' ? "c,p" : "p,c"))),
        "o=4,p=9,c=5,r=3");
  };
  CHECK(convolution("p + r - 1, c", "o,r,c") == "P");
  CHECK(convolution("c, p + r - 1", "o,c,r") == "  P");
}

TEST_CASE("an operand that tile copies cannot take is relayed, where that pays") {
  const auto plan = [](const std::string& compute, const std::string& types, int64_t m, int64_t k,
                       const std::string& more = "") {
    return plan_of(
        expecting({{"m", m}, {"n", 4096}, {"k", k}}, from_formula(compute, types, "sm_90")),
        "m=5,n=6,k=131" + more);
  };
  const char* plain = "D[m,n] = sum(A[m,k] * B[n,k])";
  const char* halves = "A='f16', B='f16', D='f32'";
  CHECK(plan(plain, halves, 4096, 4096) == "P");
  CHECK(plan(plain, halves, 4096, 4097) == "  P");
  CHECK(plan(plain, halves, 16, 4097) == "P");
  CHECK(plan(plain, "A='f16', B='e2m1', D='f32'", 4096, 4096) == " P");
  CHECK(plan("D[m,n] = sum(A[k,m] * B[n,k])", "A='i8', B='i8', D='i32'", 4096, 4096) == " P");
  CHECK(plan("D[m,n] = sum(k: A[Row[m],k] * B[n,k])",
             "A='f16[rows,k]', Row='i32', B='f16', D='f32'", 4096, 4096, ",rows=9") == " P");
  CHECK(plan("D[m,n] = sum(k if k <= m: A[m,k] * B[n,k])", halves, 4096, 4097) == "P");
  CHECK(plan_of(from_formula(plain, "A='f16', B='e2m1', D='f32'", "sm_90"), cube) == "P");
}
