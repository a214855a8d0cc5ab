// Subscripts, lengths and bounds that come from tensors, from the formula to the emulator. Each run
// also tries values far outside, and the emulator reports any access that leaves its tensor.
#include "support.hpp"

#include <fmt/format.h>

#include <numeric>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr std::array all_targets{"gfx950", "gfx942", "gfx90a", "sm_90"};

void check_everywhere(const std::string& compute, const std::string& types,
                      const std::string& sizes) {
  for (const std::string target : all_targets)
    check_formula(compute, types, fmt::format("--size {} --target {}", sizes, target));
}

} // namespace

TEST_CASE("a gather gives 0 outside its tensor, and a scatter stores nothing there") {
  for (const std::string target : all_targets)
    for (const std::string type : {"i32", "i64"}) {
      const Arrays arrays;
      const double far = type == "i32" ? 0x1p31 : 0x1p63;
      const std::string flags = "--target " + target + arrays.input("X", "3", {10, 20, 30}) +
                                arrays.input("I", "6", {2, -1, 0, 3, -far, far / 2 + 1});
      check_formula("Y[i] = X[I[i]]", "X=f32[n] Y=f32 I=" + type, flags + arrays.output("Y"));
      CHECK(arrays.read("Y") == std::vector<float>{30, 0, 10, 0, 0, 0});
      check_formula("Y[I[i]] = i + 1 + 0 * X[0]", "X=f32[n] Y=f32[n] I=" + type,
                    flags + arrays.output("Y"));
      CHECK(arrays.read("Y").at(0) == 3);
      CHECK(arrays.read("Y").at(2) == 1);
    }
}

TEST_CASE("rows, columns and single elements are gathered") {
  check_everywhere("Y[m,k] = X[I[m],k]", "X=f16[rows,k] I=i64 Y=f16", "m=37,k=131,rows=50");
  check_everywhere("Y[m,k] = X[m,I[k]]", "X=f16[m,n] I=i32 Y=f16", "m=37,k=131,n=150");
  check_everywhere("Y[m] = X[m,I[m]] - log(sum(k: exp(X[m,k])))", "X=f32[m,k] I=i32 Y=f32",
                   "m=37,k=301");
}

TEST_CASE("a subscript may be looked up in turn, narrow, or computed") {
  check_everywhere("Y[m] = X[I[J[m]]]", "X=f32[n] I=i32[p] J=i32 Y=f32", "m=99,n=120,p=110");
  check_everywhere("Y[m,k] = T[Q[m,k]]", "T=f16[16] Q=u4 Y=f16", "m=9,k=130");
  check_everywhere("Y[m,n] = W[argmax(k: X[m,k]), n]", "X=f32 W=f16[k,n] Y=f16", "m=9,k=70,n=33");
}

TEST_CASE("a product takes gathered rows, and a gathered sum") {
  check_everywhere("D[m,n] = sum(A[I[m],k] * B[n,k])", "A=bf16[rows,k] B=bf16 I=i32 D=f32",
                   "m=133,n=70,k=200,rows=150");
  check_everywhere("D[m,n] = sum(k: A[m,k] * B[I[k],n])", "A=bf16 B=bf16[rows,n] I=i32 D=f32",
                   "m=70,n=72,k=200,rows=250");
}

TEST_CASE("what lies past a length has no effect, even if it is NaN") {
  const Arrays arrays;
  std::vector<double> values(2 * 500, NAN);
  std::fill_n(values.begin(), 3, 1);
  check_formula("Y[b] = sum(k if k < Len[b]: X[b,k])", "X=f32 Len=i32 Y=f32",
                arrays.input("X", "2, 500", values) + arrays.input("Len", "2", {3, -5}) +
                    arrays.output("Y"));
  CHECK(arrays.read("Y") == std::vector<float>{3, 0});
}

TEST_CASE("a length may be any i64") {
  for (const std::string target : all_targets) {
    const Arrays arrays;
    check_formula("Y[b] = sum(k if k < Len[b]: X[b,k])", "X=f32 Len=i64 Y=f32",
                  "--size k=70 --fill X=1 --target " + target +
                      arrays.input("Len", "3", {-0x1p63, 0x1p62, 5}) + arrays.output("Y"));
    CHECK(arrays.read("Y") == std::vector<float>{0, 70, 5});
  }
}

TEST_CASE("a grouped product reads only the weights of groups that have rows") {
  const Arrays arrays;
  const Outcome outcome =
      run_wavesmith("run " + shipped_kernel("experts_grouped") + " --size m=9,g=6,n=256,k=128" +
                    arrays.input("Start", "7", {0, 0, 4, 4, 4, 9, 9}) + " --json");
  CHECK_RIGHT(outcome);
  CHECK(outcome.json().integer("/traffic/W/read_bytes") == 2 * 256 * 128 * 2);
}

TEST_CASE("a tensor that steers subscripts cannot be replaced by an output") {
  const Outcome outcome =
      run_formula("J[m] = X[I[m]]", "X=i32[n] I=i32 J=i32", "--size m=9,n=9 --alias J=I");
  CHECK(outcome.status == 2);
}
