// Cutting the axes of MacroTiles into loops over tiles. An axis with no `tile` goes one by one.
#pragma once

#include <wavesmith/draft/contraction.hpp>

namespace wavesmith {

/// The size of an axis if it is constant, or else if `--for-size` says what to expect.
inline std::optional<int64_t> expected_size(Coord axis) {
  if (const Coord parameter = coordinate_of(axis.size()))
    if (const Value given = Graph(axis.context()).root().get("for_size")[parameter.name()])
      return given.integer();
  return axis.size().constant();
}

/// Whether an axis is the index within a tile already.
inline bool is_tile_axis(Coord axis) { return bool(find_edge(axis, "Tile")); }

/// Makes `axis` follow from a loop around `ops` and an index within the tile. Returns the loop.
inline Op split_axis(Coord axis, const std::vector<Op>& ops) {
  const Graph graph(axis.context());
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
    // An index that a loop counts through one by one cannot pass its size.
    const std::vector<Expr> index = op.get("index").exprs();
    if (const auto found = std::ranges::find(index, Expr(axis)); !inner && found != index.end())
      set_inside(op, found - index.begin());
    for (const Coord macro : of_kind(storage_of(op), "MacroTile")) {
      std::vector<Coord> axes = axes_of(macro);
      std::ranges::replace(axes, axis, inner);
      std::erase(axes, Coord());
      macro.set("axes", axes);
    }
  }
  return wrap_in_loop(ops, counter);
}

/// Puts a contraction and what fills its operands in a loop for each summed axis that is still
/// whole. Returns the loops from the inside out; the one with a `tile` is innermost.
inline std::vector<Op> split_summed_axes(Op contraction) {
  std::vector<Coord> axes = summed_axes(contraction);
  std::erase_if(axes, is_tile_axis);
  std::ranges::reverse(axes);
  std::ranges::stable_partition(axes, [](Coord axis) { return bool(axis.get("tile")); });
  std::vector<Op> loops;
  loops.reserve(axes.size());
  for (const Coord axis : axes)
    loops.push_back(
        split_axis(axis, loops.empty() ? step_of(contraction) : std::vector{loops.back()}));
  return loops;
}

} // namespace wavesmith
