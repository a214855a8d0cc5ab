// Values that follow from what a formula means. They are written down here, so that the compiler
// and the reference cannot agree on a wrong one.
#include "support.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <cmath>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

struct Case {
  std::string compute;
  std::string types; ///< the inside of a TOML table
  std::string flags;
  double first; ///< of D
  double within = 1e-3;
};

std::string write_kernel(const TemporaryFolder& folder, const std::string& compute,
                         const std::string& types, const std::string& more = "") {
  return quote(
      folder.write("k.toml", fmt::format("name = 'k'\ncompute = '''{}'''\ntypes = {{{}}}\n{}",
                                         compute, types, more)));
}

double first_element(const std::string& npy) {
  const ws_type type = contains(npy, "'<f8'")   ? WS_F64
                       : contains(npy, "'<f2'") ? WS_F16
                       : contains(npy, "'<i4'") ? WS_I32
                                                : WS_F32;
  return read_element(type, npy.data() + npy.find('\n', npy.find('}')) + 1, 0);
}

void check(const std::vector<Case>& cases, const std::vector<std::string>& ways = {""}) {
  for (const auto& [compute, types, flags, first, within] : cases)
    for (const std::string& way : ways) {
      INFO(compute, " with ", types, " ", flags, " ", way);
      const TemporaryFolder folder;
      check_run(write_kernel(folder, compute, types),
                fmt::format("{} {} --output D={}", flags, way, quote(folder.path("d.npy"))));
      const double got = first_element(folder.read("d.npy"));
      CAPTURE(got);
      CHECK((got == first || (std::isnan(got) && std::isnan(first)) ||
             (std::isfinite(first) && std::fabs(got - first) <= within * std::fabs(first))));
    }
}

const std::string square = "--size m=16,n=16,k=64 ";
const std::string product = "D[m,n] = sum(A[m,k] * B[n,k])";

} // namespace

TEST_CASE("products keep their order, their brackets and their temporaries") {
  const std::string three = "X='f32', Y='f32', W='f32', D='f32'";
  const std::string scaled = "D[m,n] = sum((A[m,k] / P[m]) * (B[n,k] / Q[n]))";
  check({
      {"D[i] = s * X[i] * X[i]", "X='f32', s='f32', D='f32'",
       "--size i=4 --fill X=3e19 --arg s=0.001", 9e35},
      {"D[i] = X[i] * (Y[i] * W[i])", three, "--size i=4 --fill X=1e30,Y=1e30,W=1e-30", 1e30},
      {"T[i] = Y[i] * W[i]\nD[i] = -X[i] * T[i]", three, "--size i=4 --fill X=1e-30,Y=1e-30,W=1e30",
       -1e-30},
      {product + " * (sa * sb)", "A='f16', B='f16', D='f32', sa='f32', sb='f32'",
       square + "--fill A=1,B=1 --arg sa=1e37,sb=1e-37", 64},
      {"D[m] = S[m] * sqrt(sum((A[m,k] / S[m]) * (A[m,k] / S[m])))", "A='f32', S='f32', D='f32'",
       "--size m=16,k=64 --fill A=1e20,S=1e20", 8e20},
      {"D[m] = sum((A[m,k] / s) * W[k])", "A='f32', W='f32', s='f32', D='f32'",
       "--size m=3,k=64 --fill A=1e37,W=1 --arg s=64", 1e37},
      {scaled, "A='f32', B='f32', P='f32', Q='f32', D='f32'",
       square + "--fill A=1e-25,B=1e-25,P=8e-25,Q=8e-25", 1},
      {scaled, "A='f16', B='f16', P='f32', Q='f32', D='f32'",
       square + "--fill A=0.0009765625,B=1024,P=2e-38,Q=2e37", 160},
      {"T[m,k] = s * A[m,k]\nD[m,n] = sum(T[m,k] * B[n,k])", "A='bf16', B='bf16', s='f32', D='f32'",
       square + "--fill A=1e30,B=1e30 --arg s=1e-30", 64e30, 1e-2},
      {"T[m,k] = U[m]\nD[m] = sum(T[m,k])", "U='f32', D='f32'", "--size m=3,k=5 --fill U=2", 10},
      {"D[m,n] = sum((A[m,k] * S[m]) * B[n,k])", "A='f16', B='f16', S='f32', D='f32'",
       "--size m=4,n=4,k=0 --fill S=nan", 0},
  });
}

TEST_CASE("each operation takes the widest type of its operands") {
  check({
      {"D[m,n] = C[m,n] + sum(A[m,k] * B[n,k])", "A='f32', B='f32', C='f64', D='f64'",
       square + "--fill A=0,B=0,C=1.0000000001", 1.0000000001, 1e-15},
      {"D[i] = s * X[i]", "X='f32', s='f64', D='f64'", "--size i=4 --fill X=1 --arg s=1e-60",
       1e-60},
      {"D[m,n] = sum(1.0 * A[m,k] * B[n,k])", "A='i8', B='i8', D='f32'",
       "--size m=1,n=1,k=140000 --fill A=127,B=127", 2258060000},
      {"D[i] = 0.5 * (X[i] * X[i])", "X='i32', D='f32'", "--size i=4 --fill X=65537", 65536.5},
      {"D[i] = X[i] // 2", "X='i32', D='f32'", "--size i=4 --fill X=-7", -4},
      {"D[i] = X[i] // 2", "X='f32', D='f32'", "--size i=4 --fill X=-6.5", -4},
      {"D[i] = X[i] // 2", "X='f64', D='f64'", "--size i=4 --fill X=7.5", 3},
  });
  check({{"D[i] = X[i]", "X='e5m2', D='bf16'", "--size i=4 --fill X=inf", INFINITY}},
        {"--target gfx950"});
}

TEST_CASE("min, max and relu pass a NaN on, and fmin and fmax ignore it") {
  std::vector<Case> cases{{"D[m,n] = relu(sum(A[m,k] * B[n,k]))", "A='f16', B='f16', D='f16'",
                           square + "--fill A=nan", NAN}};
  for (const char* type : {"f32", "f64"}) {
    const std::string types = fmt::format("X='{0}', s='{0}', D='{0}'", type);
    for (const char* flags :
         {"--size i=4 --fill X=nan --arg s=2", "--size i=4 --fill X=2 --arg s=nan"}) {
      cases.push_back({"D[i] = min(X[i], s)", types, flags, NAN});
      cases.push_back({"D[i] = max(X[i], max(1, s))", types, flags, NAN});
      cases.push_back({"D[i] = fmin(X[i], s) + fmax(X[i], s)", types, flags, 4});
    }
  }
  check(cases, {"", "--target gfx950", "--runner interpreter"});
}

TEST_CASE("the zero rule holds in any order of factors, and for a tensor of one element") {
  check({{product + " + beta[] * C[m,n]", "A='f16', B='f16', C='f16', D='f16', beta='f32'",
          square + "--fill A=1,B=1,beta=0,C=nan", 64},
         {"D[m,n] = sum(A[m,k] * s[] * B[n,k]) + 1", "A='f16', B='f16', D='f16', s='f16'",
          square + "--fill A=nan,s=0", 1},
         {"D[i] = s * X[i] * Y[i] + 1", "X='f32', Y='f32', s='f32', D='f32'",
          "--size i=4 --fill Y=inf --arg s=0", 1}},
        {"", "--pipeline minimal"});
  check({{"D[i] = s * X[i] * Y[i] + 1", "X='f32', Y='f32', s='f32', D='f32'",
          "--size i=4 --null X --null Y --arg s=0", 1}});
}

TEST_CASE("subnormal f16 counts on a target that flushes it, unless the kernel allows that") {
  const std::string types = "A='f16', B='f16', D='f32'";
  const std::string flags = square + "--fill A=3e-5,B=1 --target gfx90a";
  check({{product, types, flags, 0.0019188}});

  const TemporaryFolder folder;
  const std::string output = " --output D=" + quote(folder.path("d.npy"));
  CHECK_CONTAINS(run_wavesmith("run " + write_kernel(folder, product, types) + " " + flags).err,
                 "takes 4 times as long; assume.flush_subnormals = true");
  const Outcome flushed = run_wavesmith(
      "run " + write_kernel(folder, product, types, "assume.flush_subnormals = true") + " " +
      flags + output);
  CHECK_RIGHT(flushed);
  CHECK(flushed.err.empty());
  CHECK(first_element(folder.read("d.npy")) == 0);
}
