// A launch can have only so many threads along one axis. This folds a long one-dimensional grid
// into rows of that length, and has the workgroups that are left over do nothing.
#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>
#include <wavesmith/target.hpp>

using namespace wavesmith;

namespace {

void fold(Graph graph, Op kernel, int64_t longest) {
  const Expr count = kernel.get("grid").exprs().front();
  const std::vector<Coord> old = workgroups_of(kernel);
  // Past 2^31 workgroups the rows grow too long after all, so that the launch is refused.
  const int64_t most_rows = std::max<int64_t>(INT32_MAX / longest, 1);
  const Expr rows = minimum(maximum(ceil_div(count, longest), 1), most_rows);
  const Expr length = minimum(count, maximum(ceil_div(count, most_rows), longest));
  const Coord x = graph.add_dimension("workgroup_x", length, "Workgroup");
  const Coord y = graph.add_dimension("workgroup_y", rows, "Workgroup").set("axis", 1);
  const Expr number = within(y * longest + x, 0, INT32_MAX);

  kernel.set("grid", std::vector{length, rows});
  wrap(kernel.body().ops(), "Conditional",
       {{"condition", less(number, within(count, 0, INT32_MAX))}});
  for (const Coord workgroup : old) {
    const Coord unfolded = graph.add_dimension(workgroup.name(), count);
    graph.add_edge("Map", {unfolded}, {number});
    replace_coordinate(workgroup, unfolded);
  }
}

void fold_grids(Graph graph) {
  const Target target(graph);
  if (!target["max_grid_threads"]) {
    graph.remark("the grid is not folded: the target sets no max_grid_threads");
    return;
  }
  const std::vector<Op> kernels = graph.ops("Kernel");
  for (const Op kernel : kernels) {
    const std::vector<Expr> grid = kernel.get("grid").exprs();
    const int64_t threads = threads_of(kernel);
    const int64_t longest = std::max<int64_t>(target["max_grid_threads"].integer() / threads, 1);
    const auto shares_numbers = [&, own = workgroups_of(kernel)](Op other) {
      return other != kernel && std::ranges::any_of(workgroups_of(other), [&](Coord workgroup) {
               return is_in(own, workgroup);
             });
    };
    if (grid.size() != 1) {
      graph.remark("the grid is not folded: it has several axes already");
    } else if (grid[0].facts().max <= longest || kernel.body().ops().empty()) {
      graph.remark("the grid is not folded: its work always fits one axis");
    } else if (std::ranges::any_of(kernels, shares_numbers)) {
      graph.remark("the grid is not folded: another kernel has the same one");
    } else {
      fold(graph, kernel, longest);
      graph.remark("a grid of over {} workgroups is folded into two axes", longest);
    }
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "FoldGrid", .version = "1.0",
                 .summary = "Folds a grid that may be too long for one axis into two",
                 .role = WS_PASS, .excludes = "addressed", .apply = entry<fold_grids>)
