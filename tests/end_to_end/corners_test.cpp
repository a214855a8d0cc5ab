// Where features meet that random kernels rarely bring together.
#include "support.hpp"

using namespace wavesmith::testing;

namespace {

const std::string softmax_weights = "S[q,t] = sum(d: Q[q,d] * K[t,d])\n"
                                    "P[q,t] = exp(S[q,t] - max(t: S[q,t]))\n";

} // namespace

TEST_CASE("a store that looks up its condition, beside a reduction over blocks") {
  check_formula("T[m/3] = min(m: X[m])\nD[m] = T[m/3] if m < L[]", "X=f32 L=i32 D=f32",
                "--size m=200");
}

TEST_CASE("repeated subscripts in a scatter of elements that share bytes") {
  CHECK_RIGHT(
      run_text(kernel_text("D[k - k + 4] = sum(j: X[k,j])", "X=f32 D=e2m3[r]", "sizes.r = 16"),
               "--size k=600,j=40 --set ChooseTiling.shrink=4"));
}

TEST_CASE("a chain whose operands lie in another order than its results") {
  CHECK_RIGHT(run_text(
      kernel_text(softmax_weights + "O[q,e] = sum(t: tf32(P[q,t]) * V[t,e]) / sum(t: P[q,t])",
                  "Q=f16 K=f16 V=f16 O=f32", "sizes = {d = 32, e = 32}"),
      "--size q=40,t=70 --target sm_80"));
}
