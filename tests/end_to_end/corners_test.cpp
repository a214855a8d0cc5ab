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

TEST_CASE("a chain over two stretches, of which one ends before the other begins") {
  const std::string terms = "t if (t >= 300 and t < L[]) or 200 < t <= 300";
  CHECK_RIGHT(run_text(kernel_text("S[q,t] = sum(d: Q[q,d] * K[t,d])\nO[q,e] = sum(" + terms +
                                       ": f16(S[q,t]) * V[t,e])",
                                   "Q=f16 K=f16 V=f16 L=i32 O=f32", "sizes = {d = 32, e = 32}"),
                       "--size q=20,t=400 --fill L=7"));
}

TEST_CASE("a kept workgroup loads nothing for a tile past the last of a fixed number") {
  CHECK_RIGHT(run_text(
      kernel_text("mk,nk->mn", "A=f32 B=f32 Out=f32", "sizes = {m = 135, n = 80, k = 160}"),
      "--set KeepWorkgroups.workgroups=1 --set SplitK.splits=2"));
}
