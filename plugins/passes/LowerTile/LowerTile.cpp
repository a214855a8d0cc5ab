// Cuts whole-tensor operations into loops over tiles. A dimension with no `tile` goes one by one.
#include "sweeps.hpp"

#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

/// Lowers the reductions of a kernel, and returns the axes that are left, the outermost first.
Axes lower_inner_axes(Op kernel) {
  if (!kernel.descendants("Reduce").empty())
    return lower_sweeps(kernel);
  std::ranges::for_each(kernel.descendants("TensorContraction"), split_summed_axes);
  const std::vector<Op> stores = kernel.descendants("StoreTiled");
  return stores.empty() || !stores[0].connection("tile").is("MacroTile")
             ? Axes()
             : axes_of(stores[0].connection("tile"));
}

void lower_tiles(Graph graph) {
  for (const Op kernel : graph.ops("Kernel")) {
    const Axes outer = lower_inner_axes(kernel);
    for (const Coord axis : std::views::reverse(outer))
      split_axes({axis}, kernel.body().ops()).set("parallel", true);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerTile", .version = "1.0",
                 .summary = "Cuts whole-tensor operations into loops over tiles", .role = WS_PASS,
                 .needs = "tiling_chosen", .excludes = "tiled", .establishes = "tiled",
                 .apply = entry<lower_tiles>)
