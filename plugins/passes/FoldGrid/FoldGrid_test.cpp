#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

Outcome model(const std::string& arguments) {
  return run_wavesmith(fmt::format("run {} --model --json --size m=2147483647,n=1,k=64 {}",
                                   quote(config_path("kernels/gemm_f16.toml")), arguments));
}

} // namespace

TEST_CASE("every tile is computed once, however the grid is folded") {
  const TemporaryFolder folder;
  const std::string target = folder.write(
      "short.toml", replaced(read_file(config_path("targets/gfx942.toml")), "0xffffffff", "1024"));
  TestGraph test = after("AllocateLDS", gemm("gemm_f16", target));
  CHECK(test.apply("FoldGrid"));
  CHECK(first(test, "Kernel").get("grid").items().size() == 2);
  for (const int tiles : {0, 1, 4, 5, 11})
    CHECK_RIGHT(test.interpret(fmt::format("--size m={},n=30,k=20 --alias D=C", tiles * 32)));
  CHECK_FALSE(test.apply("FoldGrid"));
}

TEST_CASE("the largest size can be launched only with it") {
  CHECK_RIGHT(model(""));
  const Outcome unfolded = model("--skip FoldGrid");
  CHECK(unfolded.status == 2);
  CHECK_CONTAINS(unfolded.out, "2^32 work-items");
}

TEST_CASE("a grid that is always short is left alone") {
  CHECK_FALSE(copy_kernel(each_step(load_x + store_x)).apply("FoldGrid"));
}
