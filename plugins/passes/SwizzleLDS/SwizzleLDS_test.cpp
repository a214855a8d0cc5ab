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

/// How many of the eight groups of banks are met by the first vectors of eight rows.
size_t bank_groups(const TestGraph& test) {
  std::set<int64_t> groups;
  for (int64_t row = 0; row < 8; ++row)
    groups.insert(position_of(test, row, 0) / 8 % 8);
  return groups.size();
}

} // namespace

TEST_CASE("a column meets every bank, and each row keeps its own whole vectors") {
  for (const int64_t depth : {16, 32, 48, 64, 128}) {
    CAPTURE(depth);
    TestGraph test = after("AddLDS", gemm(), fmt::format("[32, 32, {}]", depth));
    CHECK(bank_groups(test) < 8);
    CHECK(test.apply("SwizzleLDS"));
    CHECK(bank_groups(test) == 8);
    for (int64_t row = 0; row < 8; ++row) {
      std::set<int64_t> starts;
      for (int64_t column = 0; column < depth; column += 8) {
        const int64_t start = position_of(test, row, column);
        CHECK(start / depth == row);
        CHECK(position_of(test, row, column + 7) == start + 7);
        starts.insert(start);
      }
      CHECK(std::ssize(starts) == depth / 8);
    }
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
  TestGraph test =
      copy_kernel(each_step(load_x + write_lds + replaced(read_lds, "%mirror", "%thread") +
                            replaced(store_y, "%j", "%step * 128 + %wave * 64 + %lane")));
  CHECK(test.apply("SwizzleLDS"));
  CHECK_RIGHT(test.interpret("--size n=300"));
}
