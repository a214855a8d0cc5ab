// Whatever the order of a tensor's indices, it moves in the widest accesses.
#include "support.hpp"

#include <fmt/format.h>

#include <array>

using namespace wavesmith::testing;

namespace {

constexpr int64_t widest_bytes = int64_t{16} * 64; // of one instruction, in all its lanes

Json run_small(const std::string& compute, const std::string& types, const std::string& flags) {
  const TemporaryFolder folder;
  const std::string file =
      folder.write("kernel.toml", fmt::format("name = 'kernel'\ncompute = '{}'\ntypes = {{{}}}\n",
                                              compute, types));
  const Outcome outcome = run_wavesmith(
      fmt::format("run {} --json --set ChooseTiling.large=false {}", quote(file), flags));
  CHECK_RIGHT(outcome);
  return outcome.json();
}

void check_widths(const Json& report, const std::vector<std::string>& inputs,
                  const std::string& output) {
  int64_t read = 0;
  for (const std::string& input : inputs)
    read += report.integer("/traffic/" + input + "/read_bytes");
  // The epilogue may give up half the width for longer runs, and one step's loads are masked.
  CHECK(report.integer("/executed/vmem_load") * widest_bytes <= 2 * read);
  CHECK(report.integer("/executed/vmem_store") * widest_bytes <=
        2 * report.integer("/traffic/" + output + "/written_bytes"));
}

} // namespace

TEST_CASE("every index order of A, B, C and D") {
  const std::vector<std::array<std::string, 3>> families{
      {"gfx942", "f16", "f32"}, {"gfx950", "bf16", "f32"}, {"gfx90a", "f32", "f32"},
      {"gfx942", "f64", "f64"}, {"gfx942", "i8", "i32"},   {"gfx950", "e4m3", "f32"}};
  for (size_t family = 0; family < families.size(); ++family)
    for (size_t order = 0; order < 16; ++order) {
      // The first family takes every order, and the others one of each of A and B.
      if (family > 0 && order / 4 != (order + family) % 4)
        continue;
      const auto& [target, operand, result] = families[family];
      const auto either = [&](int bit, const char* one, const char* other) {
        return (order >> bit & 1) == 0 ? one : other;
      };
      const std::string compute =
          fmt::format("D[{}] = sum(A[{}] * B[{}]) + C[{}]", either(3, "m,n", "n,m"),
                      either(0, "m,k", "k,m"), either(1, "n,k", "k,n"), either(2, "m,n", "n,m"));
      INFO(compute, " in ", operand, " on ", target);
      const Json report =
          run_small(compute, fmt::format("A='{0}', B='{0}', C='{1}', D='{1}'", operand, result),
                    "--size m=128,n=128,k=256 --target " + target);
      check_widths(report, {"A", "B", "C"}, "D");
      CHECK(report.integer("/lds_conflict_cycles") == 0);
    }
}

TEST_CASE("narrow outputs are stored wide") {
  for (const std::string type : {"f16", "e4m3fnuz"})
    check_widths(run_small("D[m,n] = sum(A[m,k] * B[n,k])", "A='f16', B='f16', D='" + type + "'",
                           "--size m=128,n=128,k=64"),
                 {"A", "B"}, "D");
}

TEST_CASE("formulas with no sum stream, transposed or not") {
  for (const std::string compute : {"Z[i,j] = X[i,j] + Y[i,j]", "Z[i,j] = X[j,i] + Y[i,j]"})
    for (const std::string types : {"X='f32', Y='f32', Z='f32'", "X='f16', Y='f32', Z='bf16'"}) {
      INFO(compute, " with ", types);
      check_widths(run_small(compute, types, "--size i=512,j=512"), {"X", "Y"}, "Z");
    }
}

TEST_CASE("rows that end inside a vector do not slow the main loop") {
  const auto loads = [](int64_t k) {
    return run_small("D[m,n] = sum(A[k,m] * B[k,n])", "A='f16', B='f16', D='f16'",
                     fmt::format("--size m=101,n=99,k={}", k))
        .integer("/executed/vmem_load");
  };
  CHECK((loads(640) - loads(576)) * widest_bytes == 2 * 128 * 64 * 2);
}

TEST_CASE("thin tiles, and tiles that are no power of two") {
  for (const char* tile : {"16,64,128", "16,256,64", "96,192,64", "192,96,32", "48,80,48"})
    for (const char* kernel : {"gemm_f16", "gemm_f16_kn"})
      check_run(shipped_kernel(kernel),
                fmt::format("--size m=201,n=259,k=333 --set 'ChooseTiling.tile=[{}]'", tile));
}

TEST_CASE("a split sum gives the same bytes on every run, also from the compiled files") {
  const TemporaryFolder folder;
  CHECK_RIGHT(run_wavesmith(fmt::format("compile {} --for-size m=16,n=256,k=14336 -o {}",
                                        shipped_kernel("gemm_f16"), quote(folder.path()))));
  CHECK_CONTAINS(folder.read("gemm_f16.toml"), "[[launch.then]]");
  for (const char* name : {"first.npy", "second.npy"})
    check_run(quote(folder.path("gemm_f16.toml")),
              "--size m=19,n=200,k=5000 --output D=" + quote(folder.path(name)));
  CHECK(folder.read("first.npy") == folder.read("second.npy"));
}
