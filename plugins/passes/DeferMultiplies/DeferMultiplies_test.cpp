#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr const char* pass = "DeferMultiplies";

TestGraph ready(TestGraph test, const std::string& tile = "[64, 64, 64]") {
  return after("AddPingPong", std::move(test), tile);
}

double modelled_cycles(const std::string& flags) {
  return run_wavesmith(fmt::format("run {} --model --json --size m=4096,n=4096,k=4096 --set "
                                   "'ChooseTiling.tile=[256,256,64]' --set "
                                   "'ChooseTiling.waves=[2,2]' {}",
                                   quote(config_path("kernels/gemm_f16.toml")), flags))
      .json()
      .real("/model/loop/cycles_per_iteration");
}

} // namespace

TEST_CASE("a step opens with the multiplies that used to end the one before") {
  TestGraph test = ready(gemm());
  const std::string opening = first(test, "ForLoop").body().ops().front().text();
  const std::string ending = first(test, "ForLoop").body().ops().back().text();
  CHECK(test.apply(pass, "when = 'always'"));
  const std::vector<Op> ops = first(test, "ForLoop").body().ops();
  CHECK(ops.at(7).text() == ending);
  CHECK(ops.at(8).text() == opening);
  CHECK(ops.back().is("LoadLDSTile"));
  CHECK_FALSE(test.apply(pass, "when = 'always'"));
  for (const int depth : {0, 64, 128, 200})
    CHECK_RIGHT(test.interpret(fmt::format("--size m=37,n=45,k={}", depth)));
}

TEST_CASE("scales start as ones") {
  TestGraph test = ready(gemm("gemm_mxfp4", "gfx950"), "[32, 32, 1024]");
  CHECK(test.apply(pass, "when = 'always'"));
  CHECK_RIGHT(test.execute("EmitAMDGPU", "--size m=32,n=48,k=3072"));
}

TEST_CASE("it is for a wave that has its SIMD to itself") {
  CHECK_FALSE(ready(gemm()).apply(pass));
  CHECK(ready(expecting({{"m", 512}, {"n", 512}}, gemm())).apply(pass));
  CHECK_FALSE(ready(expecting({{"m", 8192}, {"n", 512}}, gemm())).apply(pass));
  CHECK(modelled_cycles("") < modelled_cycles("--skip DeferMultiplies") * 0.95);
}

TEST_CASE("a step that reads all its operands at once has nothing to defer") {
  CHECK_FALSE(ready(gemm(), "[64, 64, 32]").apply(pass, "when = 'always'"));
}

TEST_CASE("only a few are deferred where two sets of operands would not fit") {
  const TemporaryFolder out;
  const Outcome outcome = run_wavesmith(
      fmt::format("compile {} --target gfx950 --set 'ChooseTiling.tile=[256,256,64]' --set "
                  "'ChooseTiling.waves=[2,2]' --remarks -o {}",
                  quote(config_path("kernels/gemm_f32_aligned.toml")), quote(out.path())));
  CHECK_RIGHT(outcome);
  CHECK_CONTAINS(outcome.err, "leaves its last 32 multiplies");
  CHECK_FALSE(ready(gemm()).apply(pass, "when = 'never'"));
  CHECK_CONTAINS(refusal(ready(gemm()), pass, "when = 'often'"), "always, never or alone");
}
