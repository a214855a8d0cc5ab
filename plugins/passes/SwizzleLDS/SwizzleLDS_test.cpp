#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// Where the element at `row` and `column` of A's tile lies in its buffer.
int64_t position_of(const TestGraph& test, int64_t row, int64_t column) {
  const Graph graph = test.graph();
  const Expr position = follow_edges(first(test, "StoreLDSTile").get("position").expr());
  return substitute(position, {{graph.find("%m_inner"), graph.integer(row)},
                               {graph.find("%k_inner"), graph.integer(column)}})
      .constant()
      .value_or(-1);
}

int64_t conflict_cycles(const std::string& arguments) {
  const Outcome outcome =
      run_wavesmith(fmt::format("run {} --size m=64,n=64,k=256 --json {}",
                                quote(config_path("kernels/gemm_f16_kn_aligned.toml")), arguments));
  CHECK_RIGHT(outcome);
  return outcome.json().integer("/lds_conflict_cycles");
}

} // namespace

TEST_CASE("the emulator's banks see conflicts without it, and none with it") {
  for (const char* target : {"gfx942", "gfx950"})
    for (const char* tile : {"128,128,64", "128,64,32", "64,128,128"}) {
      const std::string flags =
          fmt::format("--target {} --set 'ChooseTiling.tile=[{}]'", target, tile);
      CAPTURE(flags);
      CHECK(conflict_cycles(flags + " --skip SwizzleLDS") > 0);
      CHECK(conflict_cycles(flags) == 0);
    }
}

TEST_CASE("vectors stay whole, and each gets a place of its own") {
  for (const int64_t depth : {32, 64, 96, 128}) {
    CAPTURE(depth);
    TestGraph test = after("AddLDS", gemm(), fmt::format("[32, 32, {}]", depth));
    CHECK(test.apply("SwizzleLDS"));
    std::set<int64_t> starts;
    for (int64_t row = 0; row < 32; ++row)
      for (int64_t column = 0; column < depth; column += 8) {
        const int64_t start = position_of(test, row, column);
        CHECK(position_of(test, row, column + 7) == start + 7);
        starts.insert(start);
      }
    CHECK(std::ssize(starts) == 32 * depth / 8);
    CHECK(*starts.rbegin() == 32 * depth - 8);
    CHECK_RIGHT(test.interpret("--size m=37,n=45,k=261"));
    CHECK_FALSE(test.apply("SwizzleLDS"));
  }
}

TEST_CASE("rows of an odd number of vectors are left alone") {
  TestGraph test = gemm();
  test.apply_until("AddLDS",
                   {"ChooseTiling.tile=[32, 32, 24]", "ChooseTiling.instruction=[32, 32, 8]"});
  CHECK_FALSE(test.apply("SwizzleLDS"));
  CHECK_CONTAINS(test.remarks().at(0), "%A_lds is not swizzled");
}

TEST_CASE("a buffer whose accesses take different positions is left alone") {
  CHECK_FALSE(copy_kernel(each_step(through_lds)).apply("SwizzleLDS"));
}

TEST_CASE("what else uses a buffer's position does not move") {
  // Each lane has a row of the buffer, so all of them meet in one bank.
  const std::string place = "%row = Dimension(size: 128)\n%column = Dimension(size: 32)\n"
                            "%place = Dimension(size: 4096)\n%place <- Tile(%row, %column)\n"
                            "%big = LDS(type: \"f32\", size: 4096)";
  const std::string at = ", at: {%row: %thread, %column: 0})\n";
  TestGraph test = copy_kernel(
      each_step(
          load_x + "StoreLDSTile(tile: %x, lds: %big, position: %place" + at +
          "LoadLDSTile(tile: %y, lds: %big, position: %place" + at +
          "StoreTiled(tile: %y, tensor: %Y, index: [%step * 128 + %place / 32 + %place % 32]" + at),
      place);
  CHECK(test.apply("SwizzleLDS"));
  CHECK_RIGHT(test.interpret("--size n=300"));
}
