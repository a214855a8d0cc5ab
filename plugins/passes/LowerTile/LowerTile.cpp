// Cuts whole-tensor operations into loops over tiles. A dimension with no `tile` goes one by one.
#include <wavesmith/distribute.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

bool runs_over(Op op, Coord axis) {
  return std::ranges::any_of(of_kind(storage_of(op), "MacroTile"),
                             [&](Coord tile) { return is_in(axes_of(tile), axis); });
}

/// An index that a loop counts through one by one cannot pass its size.
void mark_inside(Op access, Coord axis) {
  const std::vector<Expr> index = access.get("index").exprs();
  if (const auto found = std::ranges::find(index, Expr(axis)); found != index.end())
    set_inside(access, found - index.begin());
}

/// Makes `axis` follow from a loop around `ops` and an index within the tile. Returns the loop.
Op split(Graph graph, Coord axis, const std::vector<Op>& ops) {
  const int64_t tile = axis.get("tile").integer_or(1);
  const Coord counter =
      graph.add_dimension(axis.name() + "_block", ceil_div(axis.size(), tile), "ForLoop");
  Coord inner;
  if (tile > 1) {
    inner = graph.add_dimension(axis.name() + "_inner", tile).set("waves", axis.get("waves"));
    graph.add_edge("Tile", {axis}, {counter, inner});
  } else {
    graph.add_edge("PassThrough", {axis}, {counter});
  }
  axis.set("tile", Value()).set("waves", Value());

  for (const Op op : with_descendants(ops)) {
    if (!inner && is_global_access(op))
      mark_inside(op, axis);
    for (const Coord macro : of_kind(storage_of(op), "MacroTile")) {
      std::vector<Coord> axes = axes_of(macro);
      std::ranges::replace(axes, axis, inner);
      std::erase(axes, Coord());
      macro.set("axes", axes);
    }
  }
  return wrap_in_loop(ops, counter);
}

/// The loop over a summed axis holds the contraction and what produces its operands.
void split_summed_axes(Graph graph, Op contraction) {
  for (const Coord axis : axes_of(contraction.connection("a"))) {
    if (is_in(axes_of(contraction.connection("accumulator")), axis))
      continue;
    const auto runs = runs_of(contraction.region(), [&](Op op) { return runs_over(op, axis); });
    if (runs.size() != 1)
      refuse("the operations that run over %{} must follow each other", axis.name());
    split(graph, axis, runs[0]);
  }
}

void lower_tiles(Graph graph) {
  for (const Op kernel : graph.ops("Kernel")) {
    for (const Op contraction : kernel.descendants("TensorContraction"))
      split_summed_axes(graph, contraction);
    const std::vector<Op> stores = kernel.descendants("StoreTiled");
    if (stores.empty() || !stores[0].connection("tile").is("MacroTile"))
      continue;
    std::vector<Coord> innermost_first = axes_of(stores[0].connection("tile"));
    std::ranges::reverse(innermost_first);
    for (const Coord axis : innermost_first)
      split(graph, axis, kernel.body().ops()).set("parallel", true);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerTile", .version = "1.0",
                 .summary = "Cuts whole-tensor operations into loops over tiles", .role = WS_PASS,
                 .needs = "tiling_chosen", .excludes = "tiled", .establishes = "tiled",
                 .apply = entry<lower_tiles>)
