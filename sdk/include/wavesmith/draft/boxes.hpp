// Copies between a tensor and LDS whose elements make a box, which hardware can move by itself.
#pragma once

#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/fetching.hpp>
#include <wavesmith/draft/tiling.hpp>
#include <wavesmith/draft/vectors.hpp>

namespace wavesmith {

/// What the address, the strides and the start of each row must be a multiple of.
inline constexpr int64_t box_alignment = 16;
inline constexpr size_t most_box_axes = 5;

/// Along each axis of the tensor.
struct Box {
  std::vector<Expr> origin;
  std::vector<int64_t> sizes;
};

/// Of an access whose index runs over `outer` and, in its last entry, over `inner`. The sizes are
/// -1 for the first, and -2 for the second.
inline std::optional<Box> box_along(Op access, Coord outer, Coord inner) {
  const Coord tensor = access.connection("tensor");
  const std::vector<Expr> index = access.get("index").exprs();
  if (index.size() > most_box_axes || index.size() < 2 || bit_size(tensor.type()) < 8 ||
      !tensor.get("strides").exprs().back().is(1))
    return std::nullopt;
  Box box;
  for (const Expr written : index) {
    const Expr entry = follow_edges(written);
    const Coord own = box.origin.size() + 1 == index.size() ? inner
                      : mentions(entry, outer)              ? outer
                                                            : Coord();
    const Expr origin = own ? entry - own : entry;
    if (mentions(origin, outer) || mentions(origin, inner) ||
        !of_kind(references(origin), "MacroTile").empty())
      return std::nullopt;
    box.origin.push_back(origin);
    box.sizes.push_back(!own ? 1 : own == outer ? -1 : -2);
  }
  if (std::ranges::count(box.sizes, -1) != 1 ||
      !box.origin.back().is_multiple_of(box_alignment * 8 / bit_size(tensor.type())))
    return std::nullopt;
  return box;
}

/// Whether tile copies can fetch what a load reads along two axes, for groups of waves to multiply
/// as it is.
inline bool is_box(Op load, Coord side, Coord depth) {
  const Coord inner = contiguous_axis(load);
  return (inner == depth || (inner == side && bit_size(result_of(load).type()) == 16)) &&
         (!load.get("valid") || side.get("group")) &&
         box_along(load, inner == depth ? side : depth, inner);
}

/// The same, where the end of the tensor must also end the sum.
inline bool suits_groups(Op load, Coord side, Coord depth) {
  return is_box(load, side, depth) && detail::ends_with(load, depth);
}

/// Of a CopyToLDS or a CopyFromLDS. Its `valid` must be the same for all of the box.
inline std::optional<Box> box_of(Op copy) {
  const Axes axes = coordinates_of(copy.get("axes"));
  std::optional<Box> box = box_along(copy, axes[0], axes[1]);
  if (!box || (copy.get("valid") && overlap(references(copy.resolve("valid")), axes)))
    return std::nullopt;
  for (int64_t& size : box->sizes)
    size = size < 0 ? axes[-size - 1].static_size() : size;
  return box;
}

/// A copy of what an access moves at some values of its tile's two axes. Those start at `first`,
/// and `counts` go along the rows of LDS and along each of them.
inline Op add_copy(const char* kind, Op access, Coord lds, const Substitution& first,
                   std::array<int64_t, 2> counts) {
  const Graph graph(access.context());
  Axes axes;
  Substitution moved;
  for (size_t i = 0; i < 2; ++i) {
    const auto& [axis, start] = first.at(i);
    axes.push_back(graph.add_dimension(stem(coordinate_of(axis)) + "_box", counts.at(i)));
    moved.emplace_back(axis, start + axes.back());
  }
  std::vector<Expr> index = access.get("index").exprs();
  for (Expr& entry : index)
    entry = with_roots(entry, moved);
  const Op copy = access.region().add(kind, {{"axes", axes}, {"index", index}});
  if (access.get("valid"))
    copy.set("valid", with_roots(access.get("valid").expr(), moved));
  insert_before(access, copy.connect("tensor", access.connection("tensor")).connect("lds", lds));
  return copy;
}

/// Such a kernel has its addresses in LDS, and signals in place of barriers.
inline bool has_roles(Op kernel) {
  return std::ranges::any_of(kernel.descendants("Conditional"),
                             [](Op op) { return bool(op.get("waves")); });
}

inline bool has_group_multiplies(Op op) { return !op.descendants("GroupMultiply").empty(); }

} // namespace wavesmith
