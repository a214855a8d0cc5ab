#include "groups.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/intervals.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/draft/tiling.hpp>

namespace wavesmith::fusion {

namespace {

struct Groups {
  Coord group;
  Expr start;
  Expr end;
  std::vector<Expr> conditions; ///< that those stand for
};

std::optional<Groups> groups_along(Coord axis, const std::vector<Expr>& conditions) {
  Groups groups{.start = Expr(axis).like(0), .end = axis.size()};
  for (const Expr condition : conditions) {
    const std::optional<Intervals> found = Solver(axis).solve(condition);
    if (!found || found->size() != 1 || !found->front().conditions.empty() ||
        !has_lookup(condition))
      continue;
    for (const Expr start : found->front().starts)
      groups.start = maximum(groups.start, minimum(start, axis.size()));
    for (const Expr end : found->front().ends)
      groups.end = minimum(groups.end, maximum(end, 0));
    groups.conditions.push_back(condition);
  }
  const Axes others = axes_in({groups.start, groups.end});
  if (others.size() != 1 || !mentions(groups.start, others[0]) || !mentions(groups.end, others[0]))
    return std::nullopt;
  groups.group = others[0];
  return groups;
}

Coord shift(Op kernel, Coord axis, const Groups& groups) {
  const Graph graph(kernel.context());
  const Coord shifted = graph.add_dimension(axis.name() + "_in_group", axis.size())
                            .set("group", groups.group)
                            .set("usual", ceil_div(axis.size(), maximum(groups.group.size(), 1)));
  const Expr start = within(groups.start, 0, INT32_MAX);
  const Expr length = within(maximum(groups.end - start, 0), 0, INT32_MAX);
  for (const Op op : kernel.body().ops()) {
    if (op.is("StoreTiled"))
      op.set("valid",
             all_of(graph, without(conjuncts_of(op.get("valid").expr()), groups.conditions)) &
                 less(shifted, length));
    // The next group's rows would cost traffic and power for nothing.
    if (op.is("LoadTiled") && is_in(axes_of_access(op), axis) && contiguous_axis(op) != axis &&
        axes_of_access(op).size() > 1 && block_length(op, axes_of_access(op).back()) == 1)
      add_condition(op, less(shifted, length));
    rewrite_exprs(op, [&](Expr expr) { return substitute(expr, {{axis, start + shifted}}); });
    for (const Coord tile : of_kind(storage_of(op), "MacroTile"))
      if (is_in(axes_of(tile), axis))
        tile.set("axes", joined({groups.group}, axes_of(tile)));
  }
  replace_axes(kernel.body().ops(), {{axis, shifted}});
  graph.remark("tiles along {} begin where each {} does", axis.name(), groups.group.name());
  return shifted;
}

} // namespace

std::pair<Coord, Coord> count_from_group_starts(Op kernel) {
  const Ops ops = kernel.body().ops();
  const std::vector<Expr> conditions = conditions_of_stores(ops);
  for (const Coord axis : axes_in(conditions)) {
    const std::optional<Groups> groups = groups_along(axis, conditions);
    const auto is_reduced = [&](Op op) {
      return is_reduction(op) && overlap(Shape(op).over, {axis, groups->group});
    };
    // Both operands would then have the group's axis, so it could no longer be the columns.
    const auto has_no_other_side = [&](Op op) {
      return op.is("TensorContraction") &&
             (own_axes(op, "a") == Axes{groups->group} || own_axes(op, "b") == Axes{groups->group});
    };
    if (groups && block_along(ops, axis) == 1 && std::ranges::none_of(ops, is_reduced) &&
        std::ranges::none_of(ops, has_no_other_side))
      return {axis, shift(kernel, axis, *groups)};
  }
  return {};
}

} // namespace wavesmith::fusion
