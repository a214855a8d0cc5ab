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

TEST_CASE("a kept workgroup stays in one column of tiles while its batch changes") {
  CHECK_RIGHT(run_text(
      kernel_text("bmk,bnk->bmn", "A=f16 B=f16 Out=f32", "sizes = {b = 2, n = 64, k = 64}"),
      "--size m=63 --skip RemapWorkgroups --set ChooseTiling.tile=[32,32,32] "
      "--set KeepWorkgroups.workgroups=2"));
}

TEST_CASE("a chain streams an operand of which one factor is the same in every step") {
  for (const char* sizes : {"", "sizes.d = 96"})
    CHECK_RIGHT(run_text(kernel_text("D[q] = max(t: sum(d: Q[q,d] * min(K[t,d], L[d])))",
                                     "Q=f32 K=f32 L=f32 D=f32", sizes),
                         "--size q=20,t=70,d=96 --for-size q=512,t=512,d=96"));
}

TEST_CASE("a chain whose scales could also go onto partial sums") {
  CHECK_RIGHT(run_text(kernel_text("S[q,t] = sum(d: Q[q,d] * K[t,d] * SK[t,d/32])\n"
                                   "O[q,e] = sum(t: bf16(S[q,t]) * V[t,e] * SV[t,e/32])",
                                   "Q=bf16 K=bf16 SK=e8m0 V=bf16 SV=e8m0 O=f32",
                                   "sizes = {d = 32, e = 64}"),
                       "--size q=37,t=157 --for-size q=14336,t=96 --target gfx90a"));
}

TEST_CASE("a second output takes a chain's maximum away to an earlier kernel") {
  CHECK_RIGHT(
      run_text(kernel_text("S[h,t] = sum(d: Q[h,d] * K[d,t,h/2])\n"
                           "M[h] = max(t: S[h,t])\nP[h,t] = exp(S[h,t] - M[h])\n"
                           "T[h] = sum(t: P[h,t])\n"
                           "O[h,e] = sum(t: tf32(P[h,t]) * V[e,h/2,t]) / T[h]\n"
                           "L[h] = M[h] + log(T[h])",
                           "Q=f32 K=f32 V=i8 O=f16 L=f32", "sizes = {h = 1, d = 32, e = 128}"),
               "--size t=87 --target sm_90 --set ChooseTiling.shrink=6"));
}

TEST_CASE("two short summed indices, with a scale along one, where f32 has no matrix unit") {
  CHECK_RIGHT(run_text(kernel_text("D[m,n] = sum(A[k,m,j] * B[j,k,n] * S[n,j/3,k])",
                                   "A=f16 B=f16 S=e5m2 D=f32", "sizes = {j = 2, k = 5}"),
                       "--size m=48,n=98 --target sm_80"));
}

TEST_CASE("outputs whose elements share bytes, along different axes") {
  CHECK_RIGHT(run_text(
      kernel_text("D[n,m] = sum(A[k,m] * B[n,k])\nE[m,n] = D[n,m]", "A=e4m3 B=f32 D=e2m1 E=e2m3"),
      "--size m=8,n=4,k=9 --for-size m=1,n=1,k=64 --target sm_90"));
}

TEST_CASE("a split sum whose last tile of rows reaches into the next block") {
  CHECK_RIGHT(run_text(
      kernel_text("D[m,n] = sum(k: A[m,k] * B[G[m/24],n,k])", "A=bf16 G=i32 B=bf16[g,n,k] D=f32"),
      "--size m=213,n=25,k=85,g=3 --set ChooseTiling.tile=[16,32,16] --set SplitK.splits=2"));
}

TEST_CASE("argmax finds its maximum again, where a product could be fused with a sum") {
  CHECK_RIGHT(run_text(kernel_text("D[n] = argmax(m: 3 * B[m] + X[m,n])", "B=f32 X=f32 D=i32"),
                       "--size m=5,n=128"));
}

TEST_CASE("a prefetched tail of two steps, which starts at none or at both") {
  const std::string terms = "t if t // 32 == q // 32: ";
  CHECK_RIGHT(run_text(
      kernel_text("S[h,q,t] = 0.125 * sum(d: Q[h,q,d] * K[t,h,d])\nP[h,q,t] = exp(S[h,q,t] - max(" +
                      terms + "S[h,q,t]))\nO[q,h,e] = sum(" + terms +
                      "tf32(P[h,q,t]) * V[h,t,e]) / sum(" + terms + "P[h,q,t])",
                  "Q=i8 K=e4m3 V=e4m3 O=f16", "sizes = {d = 32, e = 32}"),
      "--size h=1,q=34,t=73 --target gfx1201 --set AddLDS.direct=true --set AddPrefetch.depth=2 "
      "--set ChooseTiling.shrink=7"));
}

TEST_CASE("groups of rows, each with a matrix of one column") {
  CHECK_RIGHT(
      run_text(kernel_text("D[m,n] = sum(k: A[m,k] * B[g,k,n]) if E[g] <= m < E[g + 1]",
                           "A=bf16 B=bf16 E=i32[ends] D=f32", "sizes = {n = 1, g = 4, ends = 5}"),
               "--size m=155,k=40"));
}

TEST_CASE("a chain over two indices, with a condition on the one that is not tiled") {
  CHECK_RIGHT(run_text(kernel_text("D[n] = max(j, k if k <= n: sum(d: A[d,j,k] * B[n,d]))",
                                   "A=bf16 B=bf16 D=f32", "sizes = {j = 32, k = 11, d = 32}"),
                       "--size n=20"));
}

TEST_CASE("a kept workgroup looks nothing up for a tile past the last") {
  CHECK_RIGHT(run_text(
      kernel_text("D[m,n] = sum(k if k < L[]: A[R[m],k] * B[G[m/16],n,k])",
                  "A=f32[rows,k] R=i32 G=i32 L=i32 B=f32[g,n,k] D=f32", "sizes = {m = 146, g = 5}"),
      "--size n=44,k=20,rows=13 --target gfx950 --set KeepWorkgroups.workgroups=1"));
}

TEST_CASE("blocks that are longer than the rows are expected to be") {
  check_formula("D[n,k/128] = argmax(k: sum(m: X[n,k,m] * W[m,k]) + Y[n,k])",
                "X=f32 W=f32 Y=f32 D=i32",
                "--size n=4,k=200,m=20 --for-size n=96,k=1,m=112 --target gfx1200");
}

TEST_CASE("a chain of few rows, whose small instructions are too deep") {
  check_formula("D[m] = sum(n: sum(k: A[n,k] * B[k,m]) + C[m,n])", "A=e2m1 B=e2m1 C=f32 D=f32",
                "--size m=5,n=40,k=136 --for-size m=4,n=4096,k=16 --target gfx950");
}

TEST_CASE("masked weights of a chain that have a scale for each key") {
  check_formula("S[q,t] = sum(d: Q[q,d] * K[t,d])\n"
                "P[q,t] = exp(S[q,t] - max(t if t <= q: S[q,t]))\n"
                "O[q,e] = sum(t if t <= q: e4m3(P[q,t]) * V[t,e] * W[t])",
                "Q=e4m3 K=e4m3 V=e4m3 W=e8m0 O=f32", "--size q=34,t=39,d=32,e=32 --target gfx950");
}

TEST_CASE("scaled values of a chain, under a long condition") {
  const std::string terms = "t if t <= size(t) - 4 or L[] <= t: ";
  CHECK_RIGHT(run_text(
      kernel_text("S[q,t] = sum(d: Q[q,d] * K[t,d])\nP[q,t] = exp(S[q,t] - max(" + terms +
                      "S[q,t]))\nO[q,e] = sum(" + terms + "bf16(P[q,t]) * V[t,e] * W[t,e/32])",
                  "Q=bf16 K=bf16 V=bf16 W=e8m0 L=i64 O=f32", "sizes = {d = 64, e = 64}"),
      "--size q=3,t=70 --target gfx950"));
}

TEST_CASE("a product whose condition never holds") {
  check_formula("D[m,n] = sum(k if k <= m - size(m): A[m,k] * B[n,k]) + 1", "A=f16 B=f16 D=f32",
                "--size m=40,n=36,k=50");
}

TEST_CASE("a shifted output of one byte") {
  CHECK_RIGHT(
      run_text(kernel_text("D[n - 2] = X[n]", "X=f32 D=e2m1[n]", "sizes = {n = 2}"), "--size n=2"));
}

TEST_CASE("a split sum whose condition differs between columns") {
  check_formula("D[n,k] = sum(m if m <= k: A[m,k] * B[n,m])", "A=e2m1 B=e2m1 D=f32",
                "--size n=4,k=200,m=300 --for-size n=1,k=500,m=14336 --target gfx1201");
}

TEST_CASE("the least scale as a divisor that is taken out of a sum") {
  check_formula("T[m,k] = A[k,m] / W[]\nD[m,n] = sum(T[m,k] * B[k,n] * X[m] / S[m,n])",
                "A=e5m2fnuz W=e2m1 B=e5m2fnuz X=e2m1 S=e8m0 D=f16",
                "--size m=120,n=127,k=53 --seed 78");
}

TEST_CASE("blocks of elements that share bytes, from a transposed input") {
  check_formula("T[n/32] = max(n: X[n])\nD[k,n] = T[n/32] - Y[n,k]", "X=f16 Y=f16 D=e2m3",
                "--size n=333,k=3 --target gfx1201");
}
