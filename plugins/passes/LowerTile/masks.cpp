#include "masks.hpp"

#include "bounds.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/lookup.hpp>

namespace wavesmith {

namespace {

/// `axis < end` and the conditions, with as many of those as can be folded into two bounds.
Expr as_bounds(Op loop, Coord axis, Expr end, const std::vector<Expr>& conditions) {
  const Graph graph(loop.context());
  Expr begin = graph.integer(0);
  Expr rest = graph.boolean(true);
  for (const Expr condition : conditions) {
    const std::optional<Intervals> found = Solver(axis).solve(condition);
    if (!found || found->size() != 1) {
      rest = rest & condition;
      continue;
    }
    for (const Expr start : found->front().starts)
      begin = maximum(begin, minimum(start, axis.size()));
    for (const Expr stop : found->front().ends)
      end = minimum(end, maximum(stop, 0));
    end = select(all_of(graph, found->front().conditions), end, end.like(0));
  }
  return less(axis, named(loop, "end", follow_edges(end))) &
         less_equal(named(loop, "begin", follow_edges(begin)), axis) & rest;
}

} // namespace

bool vanishes_with(Op user, Expr value, const std::vector<Coord>& zeros) {
  const auto vanishes = [&](size_t i) { return vanishes_with(user, value.operand(i), zeros); };
  const auto is_finite = [&](size_t i) {
    const ws_expr_node& factor = value.operand(i).node();
    return factor.opcode == WS_LITERAL &&
           (!is_float(factor.type) || std::isfinite(factor.literal.real));
  };
  switch (value.opcode()) {
  case WS_LITERAL: return value == value.like(0);
  case WS_CONVERT: return value.type() != WS_E8M0 && vanishes(0);
  case WS_NEG: return vanishes(0);
  case WS_MUL: return vanishes(0) ? vanishes(1) || is_finite(1) : vanishes(1) && is_finite(0);
  case WS_SELECT: return vanishes(1) && vanishes(2);
  default: break;
  }
  const Coord tile = coordinate_of(value);
  const Op assign = tile ? Sources(user).assign_of(tile) : Op();
  return tile && tile.type() != WS_E8M0 &&
         (is_in(zeros, tile) || (assign && vanishes_with(user, assign.get("value").expr(), zeros)));
}

bool mask_in_loads(Op product, Coord operand, Coord axis, Expr end, const TileRows& rows) {
  const Op loop = product.parent();
  const Op masking = masking_of(loop.body().ops(), operand);
  const Expr value = masking ? masking.get("value").expr().operand(1) : Expr(operand);
  const Coord inner = coordinate_of(axis.definition().inputs().back());
  std::vector<Expr> conditions = conditions_of(product, operand);
  for (Expr& condition : conditions)
    condition = with_lookups(enclosing(loop, "Kernel").descendants(), condition);
  const Expr all = all_of(Graph(loop.context()), conditions);

  Ops loads;
  std::vector<Coord> zeros;
  for (const Coord tile : of_kind(references(value), "MacroTile"))
    for (const Op load : of_kind(producers_of(product, tile), "LoadTiled"))
      if (is_in(axes_of(result_of(load)), inner) &&
          !mentions(follow_edges(load.get("index").exprs().back()), inner) &&
          block_length(load, inner) == 1) {
        add_once(loads, load);
        add_once(zeros, result_of(load));
      }
  // The tiles of a split sum are not among `rows`.
  const bool is_uniform = rows.axes_in(all).empty() &&
                          is_subset(of_kind(references(follow_edges(all)), "Dimension"), {inner});
  if (reads_tiles(all) || !is_uniform || !vanishes_with(product, value, zeros))
    return false;
  const Expr valid = as_bounds(loop, axis, end, conditions);
  for (const Op load : loads)
    add_condition(load, valid);
  detail::mark_inside(loads, axis);
  if (masking && coordinate_of(value) &&
      axes_of(coordinate_of(value)).size() == axes_of(operand).size())
    rename_in(product, {{operand, coordinate_of(value)}});
  else if (masking)
    masking.set("value", value).unset("masks");
  purge_unused(loop);
  return true;
}

Expr as_operand_of(Op product, Expr value) {
  const Expr whole = Sources(product).written_out(value);
  std::optional<ws_type> narrow;
  for (const MatrixInstruction& form : Target(Graph(product.context())).matrix_instructions())
    if (form.name == product.get("instruction").string())
      for (const ws_type type : {form.a.type(), form.b.type()}) {
        if (type == value.type() || ValueSet::of(value.type()).fits(type))
          return value;
        if (!narrow && holds_exactly(type, whole))
          narrow = type;
      }
  return narrow ? convert(*narrow, value) : value;
}

void purge_unused(Op loop) {
  const Ops ops = loop.body().ops();
  for (const Op op : std::views::reverse(ops))
    if (op.is("Assign") || op.is("LoadTiled"))
      if (const Coord tile = result_of(op); !reads(enclosing(loop, "Kernel"), tile))
        purge(op);
}

} // namespace wavesmith
