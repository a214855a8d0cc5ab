#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph split(TestGraph test, int64_t splits) {
  test.apply_until("SplitK",
                   {"ChooseTiling.tile=[32, 32, 16]", fmt::format("SplitK.splits={}", splits)});
  return test;
}

int64_t chosen_splits(const Fields& sizes, const std::string& tile = "[]") {
  const TestGraph test = after("SplitK", expecting(sizes, gemm()), tile);
  const Coord split = test.graph().find("%part");
  return split ? split.size().facts().max : 1;
}

} // namespace

TEST_CASE("the first kernel multiplies, and the second adds up and finishes") {
  const TestGraph test = split(gemm(), 3);
  const std::vector<Op> kernels = test.graph().ops("Kernel");
  REQUIRE(kernels.size() == 2);
  CHECK(kernels[0].descendants("TensorContraction").size() == 1);
  CHECK(kernels[1].descendants("TensorContraction").empty());
  CHECK(accesses_to(kernels[1], "A").empty());
  const Outcome outcome = test.interpret("--size m=37,n=45,k=153");
  CHECK_RIGHT(outcome);
  CHECK(outcome.json().integer("/workspace_bytes") == 3 * 4 * 32 * 32 * 4);
  CHECK(outcome.json().integer("/traffic/A/read_bytes") == 2 * 37 * 153 * 2);
  CHECK(outcome.json().integer("/traffic/C/read_bytes") == 37 * 45 * 2);
}

TEST_CASE("only the last round is shared, so the device bounds the workspace") {
  const TemporaryFolder folder;
  const std::string small_device =
      folder.write("small.toml", replaced(read_file(config_path("targets/gfx942.toml")),
                                          "compute_units = 304", "compute_units = 8"));
  const TestGraph test = split(gemm("gemm_f16", small_device), 3);
  for (const auto& [tiles, shares] :
       {std::pair{1, 3}, {7, 14}, {8, 0}, {9, 3}, {14, 12}, {16, 0}, {21, 15}}) {
    CAPTURE(tiles);
    const Outcome outcome =
        test.interpret(fmt::format("--size m={},n=20,k=70 --alias D=C", 32 * tiles));
    CHECK_RIGHT(outcome);
    CHECK(outcome.json().integer("/workspace_bytes") == shares * 32 * 32 * 4);
  }
}

TEST_CASE("more splits than steps, nothing to sum, and a scalar of zero") {
  const TestGraph test = split(gemm(), 7);
  CHECK_RIGHT(test.interpret("--size m=5,n=3,k=20"));
  CHECK_RIGHT(test.interpret("--size m=5,n=3,k=0"));
  CHECK_RIGHT(test.interpret("--size m=0,n=3,k=20"));
  CHECK_RIGHT(test.interpret("--size m=5,n=3,k=200 --arg alpha=0 --null A --null B"));
}

TEST_CASE("batches, integers and plain sums") {
  CHECK_RIGHT(split(gemm("linear_gelu"), 2).interpret("--size b=3,m=5,n=35,k=70"));
  CHECK_RIGHT(split(gemm("gemm_i8", "gfx90a"), 2).interpret("--size m=5,n=35,k=70"));
  CHECK_RIGHT(
      split(from_formula("Y[] = sum(X[j,k])", "X='f32', Y='f32'"), 4).interpret("--size j=3,k=70"));
}

TEST_CASE("left to itself, it splits only what is expected to leave the device idle") {
  CHECK(chosen_splits({}) == 1);
  CHECK(chosen_splits({{"m", 4096}, {"n", 4096}, {"k", 4096}}) == 1);
  CHECK(chosen_splits({{"m", 16}, {"n", 64}, {"k", 128}}) == 1);
  CHECK(chosen_splits({{"m", 16}, {"n", 1024}, {"k", 14336}}, "[16, 64, 128]") >= 4);
  CHECK(chosen_splits({{"m", 256}, {"n", 256}, {"k", 16384}}) >= 8);
}

TEST_CASE("it does not split where the second kernel would cost more than that saves") {
  CHECK(chosen_splits({{"m", 1024}, {"n", 1024}, {"k", 512}}, "[128, 128, 64]") == 1);
  CHECK(chosen_splits({{"m", 1024}, {"n", 1024}, {"k", 8192}}, "[128, 128, 64]") == 4);
}

TEST_CASE("what cannot be split is refused") {
  CHECK_CONTAINS(refusal(after("ChooseTiling", gemm()), "SplitK", "splits = -1"),
                 "SplitK.splits = -1 must lie between 0 and");
  CHECK_CONTAINS(refusal(split(gemm(), 2), "SplitK", "splits = 2"), "needs a whole sum");
}
