#include "rows.hpp"

#include "groups.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/intervals.hpp>
#include <wavesmith/draft/lookup.hpp>

namespace wavesmith {

Axes TileRows::axes_in(Expr value) const {
  Axes axes = references(follow_edges(value));
  std::erase_if(axes, [&](Coord root) { return !lasts_.contains(root); });
  return axes;
}

Expr TileRows::extreme(Expr value, bool is_greatest) const {
  value = follow_edges(value);
  if (axes_in(value).empty())
    return value;
  if (const Coord inner = coordinate_of(value))
    return is_greatest ? last(inner) : value.like(0);
  if (value.type() != WS_I64)
    return {};
  std::vector<Expr> operands = value.operands();
  const bool is_right_fixed = axes_in(operands.back()).empty();
  const ws_facts right = operands.back().facts();
  std::vector<bool> rises(operands.size(), true);
  switch (value.opcode()) {
  case WS_ADD:
  case WS_MIN:
  case WS_MAX:
  case WS_WITHIN: break;
  case WS_NEG:
  case WS_SUB: rises.back() = false; break;
  case WS_MUL:
  case WS_DIV:
    if (!is_right_fixed || (right.min < 0 && (right.max > 0 || value.opcode() == WS_DIV)))
      return {};
    rises.front() = right.min >= 0;
    break;
  case WS_MOD:
    return is_right_fixed && right.min > 0 ? (is_greatest ? operands.back() - 1 : value.like(0))
                                           : Expr();
  default: return {};
  }
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i] = extreme(operands[i], is_greatest == rises[i]); !operands[i])
      return {};
  return rebuild(value, operands);
}

Expr TileRows::test(Expr condition, bool everywhere) const {
  if (axes_in(condition).empty())
    return follow_edges(condition);
  const ws_opcode opcode = condition.opcode();
  if (opcode == WS_AND || opcode == WS_OR)
    return make_expr(
        opcode, {test(condition.operand(0), everywhere), test(condition.operand(1), everywhere)});
  if (opcode == WS_LT || opcode == WS_LE)
    if (const Expr left = extreme(condition.operand(0), everywhere),
        right = extreme(condition.operand(1), !everywhere);
        left && right)
      return make_expr(opcode, {left, right});
  return Graph(condition.context()).boolean(!everywhere);
}

namespace {

/// Where the results along an axis end, by its size and by what the stores ask for.
Expr end_of(Coord axis, const Axes& axes, const std::vector<Expr>& conditions) {
  const auto is_tiled = [](Coord other) { return other.get("tile").integer_or(1) > 1; };
  Expr end = axis.size();
  for (const Expr condition : conditions)
    if (const auto found = Solver(axis).solve(condition); found && found->size() == 1)
      for (const Expr stop : found->front().ends)
        if (const Axes others = axes_in({stop});
            is_subset(others, axes) && std::ranges::none_of(others, is_tiled))
          end = minimum(end, maximum(stop, 0));
  return end;
}

} // namespace

ParallelLoops add_parallel_loops(Op kernel, const Axes& axes, Coord backward) {
  const Graph graph(kernel.context());
  std::vector<Expr> conditions = conditions_of_stores({kernel});
  // What depends on a loop or another axis inside the tile cannot be asked before it.
  std::erase_if(conditions, [&](Expr condition) {
    const std::vector<Coord> roots = references(follow_edges(condition));
    return !is_subset(of_kind(roots, "Dimension"), axes) ||
           std::ranges::any_of(kernel.descendants("ForLoop"),
                               [&](Op loop) { return is_in(roots, loop.connection("counter")); });
  });
  const std::optional<Groups> groups = groups_among(axes);
  std::map<Coord, Expr> ends;
  for (const Coord axis : axes)
    ends.emplace(axis, end_of(axis, axes, conditions));

  ParallelLoops loops;
  for (const Coord axis : std::views::reverse(axes)) {
    const int64_t tile = axis.get("tile").integer_or(1);
    const Coord counter =
        graph.add_dimension(axis.name() + "_block", ceil_div(axis.size(), tile), "ForLoop");
    Coord block = counter;
    if (axis == backward && !groups) {
      block = graph.add_dimension(axis.name() + "_backward", counter.size());
      graph.add_edge("Map", {block},
                     {within(counter.size() - 1 - counter, 0,
                             std::max<int64_t>(counter.size().facts().max - 1, 0))});
    }
    cut_axis(axis, block, kernel.body().ops());
    loops.counters.emplace(axis, counter);
    if (tile > 1)
      loops.rows.add(coordinate_of(axis.definition().inputs().back()),
                     maximum(minimum(ends.at(axis) - block * tile, tile) - 1, 0));
  }

  Expr is_needed = graph.boolean(true);
  for (const Expr condition : conditions)
    if (!groups || condition.opcode() != WS_LT || condition.operand(0) != groups->axis)
      is_needed = is_needed & loops.rows.may_hold(condition);
  if (has_lookup(is_needed) || loops.rows.axes_in(all_of(graph, conditions)).size() > 1) {
    wrap(kernel.body().ops(), "Conditional", {{"condition", is_needed}});
    kernel.set("uneven", true);
    graph.remark("tiles that would store nothing are skipped");
  }
  if (groups)
    loops.counters[groups->axis] =
        deal_out_tiles(kernel, *groups, ends.at(groups->axis), loops.counters);
  for (const Coord axis : std::views::reverse(axes))
    if (!groups || axis != groups->group)
      wrap_in_loop(kernel.body().ops(), loops.counters.at(axis)).set("parallel", true);
  return loops;
}

} // namespace wavesmith
