#include "fold.hpp"

#include "products.hpp"

#include <wavesmith/draft/tiling.hpp>

#include <fmt/format.h>

namespace wavesmith::fusion {

namespace {

/// Along a folded axis an access takes single elements.
bool has_vectors_along(const std::vector<Op>& ops, Coord axis) {
  return std::ranges::any_of(
      ops, [&](Op op) { return is_global_access(op) && contiguous_axis(op) == axis; });
}

bool wastes_tiles(int64_t size, int64_t tile) { return 8 * ceil_div(size, tile) * tile > 9 * size; }

void fold_depth(Op kernel, Op contraction) {
  constexpr int64_t usual_depth = 64;
  Axes axes = summed_axes(contraction);
  // A factor that is constant along the depth would no longer be, nor could it leave the operand.
  const auto regroups = [](Op op) { return op.get("regroups").boolean_or(false); };
  if (axes.size() < 2 ||
      (std::ranges::any_of(step_of(contraction), regroups) && !has_sure_instruction(contraction)))
    return;
  const Coord depth = depth_axis(contraction);
  const std::optional<int64_t> size = expected_size(depth);
  if (size && (has_vectors_along(step_of(contraction), depth) ? *size < least_depth
                                                              : wastes_tiles(*size, usual_depth)))
    fold(kernel, joined(without(axes, {depth}), {depth}));
}

} // namespace

bool wants_folding(const std::vector<Op>& ops, const Axes& axes) {
  constexpr int64_t large_tile = 256;
  constexpr int64_t thin_tile = 32;
  const auto has_groups = [](Coord axis) { return bool(axis.get("group")); };
  if (axes.size() < 2 || block_along(ops, axes.back()) > 1 || std::ranges::any_of(axes, has_groups))
    return false;
  const std::optional<int64_t> size = expected_size(axes.back());
  // Folding costs a division for each row, which is little beside a tile that is nearly empty.
  return has_vectors_along(ops, axes.back()) ? size && *size < thin_tile
                                             : !size || wastes_tiles(*size, large_tile);
}

Coord fold(Op kernel, const Axes& axes) {
  const Graph graph(kernel.context());
  std::vector<Expr> sizes;
  std::vector<std::string> names;
  for (const Coord axis : axes) {
    sizes.push_back(axis.size());
    names.push_back(axis.name());
  }
  const Coord folded =
      graph.add_dimension(fmt::format("{}", fmt::join(names, "_")), bounded_product(sizes));
  graph.add_edge("Flatten", axes, {folded});
  std::map<Coord, Coord> fresh;
  for (const Coord axis : axes)
    fresh.emplace(axis, folded);
  replace_axes(kernel.body().ops(), fresh);
  graph.remark("{} count as one index", fmt::join(names, " and "));
  return folded;
}

void fold_axes(Op kernel) {
  const Op contraction = kernel.descendants("TensorContraction").front();
  for (const char* role : {"a", "b"})
    if (const Axes axes = own_axes(contraction, role); wants_folding(kernel.body().ops(), axes))
      fold(kernel, axes);
  fold_depth(kernel, contraction);
}

} // namespace wavesmith::fusion
