// Cuts whole-tensor operations into loops over tiles. A dimension with no `tile` goes one by one.
#include "sweeps.hpp"

#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

/// Returns the counter of each axis.
std::map<Coord, Coord> add_parallel_loops(Op kernel, const Axes& axes) {
  std::map<Coord, Coord> counters;
  for (const Coord axis : std::views::reverse(axes))
    counters[axis] =
        split_axes({axis}, kernel.body().ops()).set("parallel", true).connection("counter");
  return counters;
}

/// The axes of the whole results, the outermost first.
Axes output_axes(Op kernel) {
  for (const Op store : kernel.descendants("StoreTiled")) {
    const Coord tile = store.connection("tile");
    if (!tile.is("MacroTile"))
      return {};
    if (std::ranges::none_of(axes_of(tile), [](Coord axis) { return bool(axis.get("share")); }))
      return axes_of(tile);
  }
  const std::vector<Op> contractions = kernel.descendants("TensorContraction");
  return contractions.empty() ? Axes() : axes_of(result_of(contractions.front()));
}

/// Any reductions are of a product's results, and each tile takes its own terms as one share.
void lower_by_results(Op kernel) {
  std::map<Coord, Axes> shared_axes;
  for (const Op reduce : kernel.descendants("Reduce"))
    shared_axes[take_share({reduce})] = Reduction(reduce).over;
  if (shared_axes.contains(Coord()))
    refuse("beside a contraction, a reduction needs a `share`");
  std::ranges::for_each(kernel.descendants("TensorContraction"), split_summed_axes);
  Axes axes = output_axes(kernel);
  std::erase_if(axes, is_tile_axis);
  const std::map<Coord, Coord> counters = add_parallel_loops(kernel, axes);
  for (const auto& [share, axes] : shared_axes) {
    Expr number = Expr(share).like(0);
    for (const Coord axis : axes)
      number = number * counters.at(axis).size() + counters.at(axis);
    Graph(kernel.context()).add_edge("Map", {share}, {number});
    replace_axes(kernel.body().ops(), {{share, Coord()}});
  }
}

void lower_tiles(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    if (kernel.descendants("TensorContraction").empty() && !kernel.descendants("Reduce").empty())
      add_parallel_loops(kernel, lower_sweeps(kernel));
    else
      lower_by_results(kernel);
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerTile", .version = "1.0",
                 .summary = "Cuts whole-tensor operations into loops over tiles", .role = WS_PASS,
                 .needs = "tiling_chosen", .excludes = "tiled", .establishes = "tiled",
                 .apply = entry<lower_tiles>)
