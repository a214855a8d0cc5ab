// Nothing is a GEMM template, and no pass knows its target by name.
#include "support.hpp"

#include <fmt/format.h>

using namespace wavesmith::testing;

namespace {

std::string kernel_file(const TemporaryFolder& folder, std::string_view compute,
                        std::string_view types) {
  return quote(
      folder.write("kernel.toml", fmt::format("name = 'k'\ncompute = '''{}'''\ntypes = {{ {} }}\n",
                                              compute, types)));
}

} // namespace

TEST_CASE("a hand-written row sum is prefetched, emitted and right") {
  const std::string graph = beside_tests("row_sum.graph");
  const Outcome prefetched = run_wavesmith("opt " + graph + " --until AddPrefetch");
  CHECK_CONTAINS(prefetched.out, "%step: %step + 1");

  for (const char* sizes : {"m=70,k=150", "m=5,k=16", "m=33,k=0"})
    for (const char* option : {"depth=1", "depth=2", "lds_buffers=2"})
      check_run(graph, fmt::format("--size {} --set AddPrefetch.{}", sizes, option));
  const Json report =
      run_wavesmith("run " + graph + " --size m=32,k=160 --check-each --json").json();
  CHECK(report.boolean("/ok"));
  CHECK(report.integer("/executed/matrix") == 2 * 10);
  CHECK(report.integer("/executed/ds_read") > 0);
}

TEST_CASE("a 32-lane target with other matrix layouts goes through every pass") {
  const std::string flags = "--runner interpreter --target " + beside_tests("narrow_target.toml");
  check_run(shipped_kernel("gemm_f16"), flags + " --size m=140,n=133,k=200 --check-each");

  const Json report = run_wavesmith("run " + shipped_kernel("gemm_f16_aligned") + " " + flags +
                                    " --size m=144,n=80,k=192 --json")
                          .json();
  CHECK(report.boolean("/ok"));
  std::string changed;
  for (size_t i = 0; i < report.size("/passes"); ++i)
    if (report.boolean(fmt::format("/passes/{}/changed", i)))
      changed += report.string(fmt::format("/passes/{}/name", i)) + " ";
  for (const char* pass : {"LowerTensorContraction", "AddLDS ", "SwizzleLDS", "AddPrefetch",
                           "VectorizeAccesses", "AssignIndexExpressions", "HoistLoopInvariant"})
    CHECK_CONTAINS(changed, pass);
}

TEST_CASE("other index orders, batches and epilogues take the same passes") {
  const TemporaryFolder folder;
  const char* halves = "A = 'f16', B = 'f16', D = 'f16'";
  for (const char* compute : {"D[m,n] = sum(A[m,k] * B[k,n])", "D[n,m] = sum(A[k,m] * B[n,k])"})
    for (const char* sizes : {"m=136,n=144,k=200", "m=133,n=5,k=131"})
      check_run(kernel_file(folder, compute, halves), fmt::format("--size {}", sizes));
  check_run(kernel_file(
                folder,
                "Z[b,m,n] = sum(X[b,m,k] * W[n,k]) * row[m] + bias[n]\n"
                "Y[b,m,n] = gelu(Z[b,m,n] * S[])",
                "X = 'f16', W = 'f16', row = 'f32', bias = 'f32', S = 'f32', Z = 'f32', Y = 'f16'"),
            "--size b=3,m=37,n=130,k=72 --stride X=4000,80");
}

TEST_CASE("formulas without a sum stream") {
  const TemporaryFolder folder;
  check_run(kernel_file(folder, "Z[i,j] = a * X[i,j] + b * Y[i,j]",
                        "X = 'f32', Y = 'f32', Z = 'f32', a = 'f32', b = 'f32'"),
            "--size i=33,j=1001");
  check_run(kernel_file(folder, "Z[i] = relu(X[i]) - 2", "X = 'f16', Z = 'f32'"), "--size i=9001");
}
