#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph tiled_copy(const std::string& body) { return copy_kernel(body, "", R"("tiled")"); }

const std::string parallel_copy = each_step(load_x + store_x, "parallel: true");

} // namespace

TEST_CASE("both loops over the output become one axis of the grid") {
  TestGraph test = after("LowerTile", gemm());
  CHECK(test.apply("ConnectWorkgroups"));
  const std::vector<Expr> grid = first(test, "Kernel").get("grid").exprs();
  REQUIRE(grid.size() == 1);
  const Graph graph = test.graph();
  CHECK(substitute(grid[0],
                   {{graph.find("m"), graph.integer(33)}, {graph.find("n"), graph.integer(70)}})
            .is(6));
  CHECK(count(test, "ForLoop") == 1);
  CHECK_RIGHT(test.interpret("--size m=33,n=70,k=19"));
  CHECK_RIGHT(test.interpret("--size m=33,n=0,k=19"));
}

TEST_CASE("a loop's counter becomes the workgroup's number") {
  TestGraph test = tiled_copy(parallel_copy);
  CHECK(test.apply("ConnectWorkgroups"));
  CHECK(outline(test) == "LoadTiled StoreTiled");
  CHECK(of_kind(references(follow_edges(test.graph().find("%i"))), "Workgroup").size() == 1);
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("a loop stays unless it is parallel, whole and alone") {
  for (const std::string& body :
       {each_step(load_x + store_x), replaced(parallel_copy, "begin: 0", "begin: 1"),
        replaced(parallel_copy, "ceil_div(n, 128)", "n / 128"), "NOP()\n" + parallel_copy}) {
    CAPTURE(body);
    CHECK_FALSE(tiled_copy(body).apply("ConnectWorkgroups"));
  }
}

TEST_CASE("a kernel that has a grid keeps it") {
  TestGraph test = tiled_copy(parallel_copy);
  first(test, "Kernel").set("grid", std::vector{2});
  CHECK_FALSE(test.apply("ConnectWorkgroups"));
}
