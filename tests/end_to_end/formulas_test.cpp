// Formulas of real models that no shipped kernel has, and ones that strain a limit, all under
// default options.
#include "support.hpp"

#include <regex>
#include <set>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

struct Case {
  std::string compute; ///< every name in capitals is a tensor, and every s<number> a scalar
  std::string type;
  std::string sizes;
  std::string use; ///< for --for-size, in a second run
  std::string more;
};

std::string kernel_file(const Case& one) {
  const std::regex name(R"(\b([A-Z][A-Z0-9]*|s\d+)\b)");
  std::set<std::string> names;
  for (std::sregex_iterator match(one.compute.begin(), one.compute.end(), name), end; match != end;
       ++match)
    names.insert(match->str());
  std::string text = fmt::format("name = 'k'\ncompute = '''{}'''\n{}\n", one.compute, one.more);
  for (const std::string& typed : names)
    if (!contains(one.more, "types." + typed))
      text += fmt::format("types.{} = '{}'\n", typed, typed[0] == 's' ? "f32" : one.type);
  return text;
}

void check(const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    INFO(one.compute);
    const TemporaryFolder folder;
    const std::string file = quote(folder.write("k.toml", kernel_file(one)));
    check_run(file, "--size " + one.sizes);
    if (!one.use.empty())
      check_run(file, fmt::format("--size {} --for-size {}", one.sizes, one.use));
  }
}

/// `pattern` for 1 to `count`.
std::string repeated(int count, const std::string& pattern) {
  std::string text;
  for (int i = 1; i <= count; ++i)
    text += fmt::format(fmt::runtime(pattern), i);
  return text;
}

} // namespace

TEST_CASE("reductions along, across and over whole tensors") {
  check({{"S[k] = sum(X[m,k])", "bf16", "m=700,k=77", "m=8192,k=8192"},
         {"S[] = sum(X[i] * Y[i])", "f32", "i=70001", "i=100"},
         {"Y[n] = sum(W[n,k] * X[k])", "f16", "n=37,k=523", "n=8192,k=8192"},
         {"I[m] = argmax(k: X[m,k])", "f32", "m=3,k=20001", "m=8,k=131072", "types.I = 'i32'"},
         {"Y[b,c] = mean(p, q: X[b,c,p,q])", "f16", "b=2,c=5,p=7,q=7", "b=256,c=2048,p=7,q=7"},
         {"Y[m,q] = sum(t if t <= q: X[m,t])", "f32", "m=2,q=70,t=70", "m=64,q=4096,t=4096"},
         {"Y[m/4] = sum(m: exp(X[m] - max(m: X[m])))", "f32", "m=9", ""},
         {"S[] = sum(i: A[i,i])", "f64", "i=300", "i=4096"}});
}

TEST_CASE("norms, their gradients and quantisation") {
  check({{"Ce[b,c,p] = X[b,c,p] - mean(b, p: X[b,c,p])\n"
          "Y[b,c,p] = Ce[b,c,p] * rsqrt(mean(b, p: Ce[b,c,p]^2) + 1e-5)",
          "f32", "b=3,c=2,p=50", "b=64,c=128,p=3136"},
         {"D[m,k] = G[m,k] * W[k] - X[m,k] * mean(k: G[m,k] * W[k] * X[m,k])\n"
          "DW[k] = sum(m: G[m,k] * X[m,k])\nDB[k] = sum(m: G[m,k])",
          "bf16", "m=40,k=130", "m=16384,k=4096"},
         {"S[m,k/128] = max(k: abs(X[m,k])) / 240\nQ[m,k] = X[m,k] / S[m,k/128]", "f32",
          "m=5,k=300", "m=8192,k=8192", "types.Q = 'e4m3fnuz'"},
         {"To[k/4] = max(k: X[k])\nD[k] = 2 * W[k]\nE[k] = Y[k] / To[k/4]", "f32",
          "k=90 --alias D=Y", ""},
         {"S[] = max(m, k: abs(X[m,k])) / 127\nQ[m,k] = X[m,k] / S[]", "f32", "m=50,k=300",
          "m=8192,k=8192", "types.Q = 'i8'"}});
}

TEST_CASE("writes that are shifted, or that data decides") {
  check({{"D[n - 5] = s1 * X[n]", "f32", "n=7", "", "types.D = 'f32[n]'"},
         {"To[k/32] = mean(k: X[k])\nD[k % 16] = X[k] - To[k/32]", "f32", "r=6", "",
          "sizes.k = 4\ntypes.D = 'f32[r]'"},
         {"D[m,n] = sum(A[m,k] * B[n,k]) if n < L[m]", "f16", "m=40,n=9,k=20", "",
          "types.L = 'i32'"}});
}

TEST_CASE("windows") {
  check(
      {{"Y[p,q,c] = max(r, s: X[2*p + r, 2*q + s, c])", "f16", "p=3,q=4,c=9,h=6,w=7",
        "p=56,q=56,c=128", "sizes = {r = 2, s = 2}\ntypes.X = 'f16[h,w,c]'"},
       {"Y[o,p,q] = sum(c, r, s: X[c,p + r - 1,q + s - 1] * W[o,c,r,s])", "f16", "o=5,p=3,q=9,c=4",
        "o=128,p=56,q=56,c=128", "sizes = {r = 3, s = 3}\ntypes.X = 'f16[c,p,q]'"},
       {"Y[i,j] = X[i-1,j] + X[i+1,j] + X[i,j-1] + X[i,j+1] - 4 * X[i,j]", "f32", "i=9,j=530",
        ""}});
}

TEST_CASE("products with reductions before, beside and after them") {
  const std::string sizes = "m=70,n=300,k=90";
  const std::string use = "m=4096,n=4096,k=4096";
  check({{"D[m,n] = s1 * sum(A[m,k] * B[n,k]) + s2 * C[m,n]\nS[n] = sum(m: D[m,n])\nR[m] = max(n: "
          "D[m,n])",
          "bf16", sizes, use},
         {"D[m,n] = sum(A[m,k] * B[n,k]) * rsqrt(sum(k: A[m,k]^2) * sum(k: B[n,k]^2))", "f16",
          sizes, use},
         {"Hi[m,n] = sum(A[m,k] * B[n,k])\nY[m,n] = Hi[m,n] * rsqrt(mean(n: Hi[m,n]^2) + 1e-5)",
          "bf16", sizes, use},
         {"Hi[m,n] = f16(gelu(sum(X[m,k] * U[n,k])))\nY[m,o] = sum(Hi[m,n] * V[o,n])", "f16",
          sizes + ",o=20", ""},
         {"ik,kj,jl->il", "f32", "i=20,j=30,k=40,l=9", "",
          "types = {A = 'f32', B = 'f32', C = 'f32', Out = 'f32'}"}});
}

TEST_CASE("a product's results are reduced either way in the layout of every instruction") {
  const TemporaryFolder folder;
  const std::string file = quote(folder.write(
      "k.toml",
      kernel_file(
          {"Hi[m,n] = sum(A[m,k] * B[n,k])\nS[n] = mean(m: Hi[m,n])\nR[m] = min(n: Hi[m,n])",
           "bf16"})));
  for (const char* way :
       {"--target sm_90", "--target gfx950", "--set 'ChooseTiling.instruction=[32,32,8]'"})
    check_run(file, fmt::format("--size m=70,n=40,k=16 {}", way));
}

TEST_CASE("what does not fit the registers gets a smaller tile") {
  const std::string product = "D[m,n] = sum(A[m,k] * B[n,k])";
  const std::string indices = "i0" + repeated(14, ",i{}");
  check({{"D[m,n] = X0[m,n]" + repeated(15, " + X{}[m,n]"), "f32", "m=9,n=530", ""},
         {"D[m,n] = X0[n,m]" + repeated(15, " + X{}[m,n]"), "f64", "m=19,n=70", ""},
         {product + repeated(16, " + X{}[m,n]"), "f16", "m=70,n=50,k=90", ""},
         {product + repeated(4, " + s{0} * X{0}[m,n]"), "f32", "m=70,n=50,k=90", ""},
         {fmt::format("Y[{0}] = 2 * X[{0}]", indices), "f32",
          "i0=2" + repeated(12, ",i{}=1") + ",i13=3,i14=5", ""},
         {"Y[i] = " + repeated(18, "gelu(") + "X[i]" + repeated(18, ")"), "f32", "i=100", ""}});
  check({{fmt::format("Y[{0}] = 2 * X[{0}]", "i0" + repeated(31, ",i{}")), "f32",
          "i0=2" + repeated(30, ",i{}=1") + ",i31=5", ""}});
}
