// Cuts whole-tensor operations into loops over tiles. A dimension with no `tile` goes one by one.
#include <wavesmith/draft/tiling.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

void lower_tiles(Graph graph) {
  for (const Op kernel : graph.ops("Kernel")) {
    std::ranges::for_each(kernel.descendants("TensorContraction"), split_summed_axes);
    const std::vector<Op> stores = kernel.descendants("StoreTiled");
    if (stores.empty() || !stores[0].connection("tile").is("MacroTile"))
      continue;
    std::vector<Coord> innermost_first = axes_of(stores[0].connection("tile"));
    std::ranges::reverse(innermost_first);
    for (const Coord axis : innermost_first)
      split_axis(axis, kernel.body().ops()).set("parallel", true);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerTile", .version = "1.0",
                 .summary = "Cuts whole-tensor operations into loops over tiles", .role = WS_PASS,
                 .needs = "tiling_chosen", .excludes = "tiled", .establishes = "tiled",
                 .apply = entry<lower_tiles>)
