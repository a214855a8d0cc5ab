#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

using Tile = std::pair<int64_t, int64_t>;

/// The tile of each workgroup, in an output of so many tiles of 32 x 32.
std::vector<Tile> tiles_of(const TestGraph& test, int64_t rows, int64_t columns) {
  const Graph graph = test.graph();
  std::vector<Tile> tiles;
  for (int64_t workgroup = 0; workgroup < rows * columns; ++workgroup) {
    const auto value = [&](const char* index) {
      return substitute(follow_edges(graph.find(index)),
                        {{graph.find("m"), graph.integer(rows * 32)},
                         {graph.find("n"), graph.integer(columns * 32)},
                         {graph.find("%workgroup"), graph.integer(workgroup)}})
          .constant()
          .value_or(-1);
    };
    tiles.emplace_back(value("%m_group"), value("%n_group"));
  }
  return tiles;
}

} // namespace

TEST_CASE("every tile is still taken once") {
  TestGraph test = after("ConnectWorkgroups", gemm());
  std::map<Tile, std::vector<Tile>> before;
  for (const Tile& shape : {Tile{1, 1}, {1, 9}, {7, 1}, {5, 3}, {6, 11}, {8, 8}})
    before.emplace(shape, tiles_of(test, shape.first, shape.second));
  CHECK(test.apply("RemapWorkgroups"));
  for (const auto& [shape, tiles] : before)
    CHECK(std::ranges::is_permutation(tiles_of(test, shape.first, shape.second), tiles));
  CHECK_RIGHT(test.interpret("--size m=170,n=70,k=20"));
  CHECK_FALSE(test.apply("RemapWorkgroups"));
}

TEST_CASE("the workgroups of one die take a block of tiles") {
  const auto operand_panels = [](const std::string& last_pass) {
    const std::vector<Tile> tiles = tiles_of(after(last_pass, gemm()), 16, 16);
    std::set<int64_t> rows;
    std::set<int64_t> columns;
    for (size_t workgroup = 3; workgroup < tiles.size(); workgroup += 8) {
      rows.insert(tiles[workgroup].first);
      columns.insert(tiles[workgroup].second);
    }
    return rows.size() + columns.size();
  };
  CHECK(operand_panels("ConnectWorkgroups") == 16 + 2);
  CHECK(operand_panels("RemapWorkgroups") == 4 + 8);
}

TEST_CASE("batches stay apart") {
  CHECK_RIGHT(after("RemapWorkgroups", gemm("linear_gelu")).interpret("--size b=3,m=170,n=70,k=9"));
}

TEST_CASE("a kernel that reads nothing twice is left alone") {
  CHECK_FALSE(after("ConnectWorkgroups", elementwise(), "[]").apply("RemapWorkgroups"));
}

TEST_CASE("the bands of a split sum are of its rows, in both of its kernels") {
  const auto split = [](const std::string& band) {
    TestGraph test =
        from_formula("D[b,m,n] = sum(k: A[b,m,k] * B[b,n,k])", "A='f16', B='f16', D='f32'");
    test.apply_until("RemapWorkgroups", {"ChooseTiling.tile=[32, 32, 16]", "SplitK.splits=2",
                                         "RemapWorkgroups.band=" + band});
    return test;
  };
  const TestGraph test = split("3");
  for (const char* row : {"%m_group", "%m_group.1"})
    CHECK_CONTAINS(test.text(), std::string(row) + " <- Map(");
  CHECK_FALSE(contains(test.text(), "%b_group <- Map("));
  CHECK(test.text() != split("2").text());
  CHECK_RIGHT(test.interpret("--size b=2,m=170,n=70,k=90"));
}
