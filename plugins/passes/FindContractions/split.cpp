#include "split.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/tiling.hpp>

namespace wavesmith {

namespace {

/// With `parts` in the place of `axis`.
Axes replaced(const Axes& axes, Coord axis, const Axes& parts) {
  Axes result;
  for (const Coord own : axes)
    result = joined(result, own == axis ? parts : Axes{own});
  return result;
}

/// Each tile takes those of the `parts` that its value varies along.
void retile(Op op, Coord axis, const Axes& parts, const Ops& stores) {
  const auto narrow = [&](Coord tile, const std::vector<Expr>& values) {
    const bool is_stored =
        std::ranges::any_of(stores, [&](Op store) { return store.connection("tile") == tile; });
    tile.set("axes",
             replaced(axes_of(tile), axis, is_stored ? parts : among(parts, axes_in(values))));
  };
  if (op.is("LoadTiled")) {
    narrow(result_of(op), op.get("index").exprs());
  } else if (op.is("Assign")) {
    const bool starts_reduction =
        std::ranges::count(op.region().ops(), result_of(op), result_of) > 1;
    if (!starts_reduction)
      narrow(result_of(op), {op.get("value").expr()});
  } else if (op.is("Reduce") || op.is("ReduceBlocks")) {
    const Reduction reduction(op);
    narrow(result_of(op), joined(reduction.factors, {reduction.where}));
    op.connection("tile").set(
        "axes", joined(axes_of(result_of(op)), replaced(reduction.over, axis, parts)));
  }
}

void split(Op kernel, Coord axis, int64_t length) {
  const Graph graph(kernel.context());
  const Axes parts{graph.add_dimension(axis.name() + "_outer", ceil_div(axis.size(), length)),
                   graph.add_dimension(axis.name() + "_within", length)};
  const Expr position = parts[0] * length + parts[1];
  const Expr inside =
      axis.size().is_multiple_of(length) ? graph.boolean(true) : less(position, axis.size());
  const Ops ops = kernel.body().ops();
  for (const Op store : of_kind(ops, "StoreTiled"))
    if (is_in(axes_of(store.connection("tile")), axis) && !detail::ends_with(store, axis))
      add_condition(store, inside);
  for (const Op op : ops) {
    if (op.is("Reduce") && is_in(Reduction(op).over, axis))
      op.set("where", Reduction(op).where & inside);
    rewrite_exprs(op, [&](Expr expr) { return substitute(expr, {{axis, position}}); });
    retile(op, axis, parts, of_kind(ops, "StoreTiled"));
  }
  graph.remark("{} goes in blocks of {}, which share an operand", axis.name(), length);
}

/// Over how many positions along `axis` all the factors that have `columns` stay the same.
int64_t shared_length(Op sum, Coord columns, Coord axis) {
  const Sources sources(sum);
  int64_t length = 0;
  for (const Expr factor : Reduction(sum).factors)
    if (is_in(axes_in({factor}), columns))
      length = std::gcd(length, sources.block_of(sources.written_out(factor), axis));
  return length;
}

} // namespace

void split_shared_axis(Op sum) {
  const Axes kept = Reduction(sum).kept_axes();
  for (const Coord columns : std::views::reverse(kept))
    for (const Coord axis : without(kept, {columns}))
      if (const int64_t length = shared_length(sum, columns, axis);
          length > 1 && block_along({sum.parent()}, axis) == 1 &&
          std::ranges::any_of(Reduction(sum).factors,
                              [&](Expr factor) { return !is_in(axes_in({factor}), columns); }))
        return split(sum.parent(), axis, length);
}

void add_single_row(Op sum) {
  const Ops ops = sum.region().ops();
  const Reduction product(sum);
  const auto weight = std::ranges::find_if(
      ops, [&](Op op) { return maximum_in(op) && is_in(slice_of(ops, {op}), sum); });
  if (weight == ops.end() || product.factors.size() != 2 || !product.where.is(1))
    return;
  const Axes swept = without(axes_of(result_of(*weight)), axes_of(maximum_in(*weight)));
  const auto vector = std::ranges::find_if(
      product.factors, [&](Expr factor) { return !overlap(axes_in({factor}), swept); });
  if (vector == product.factors.end() || !is_subset(swept, product.kept_axes()) ||
      !of_kind(ops, "ReduceBlocks").empty())
    return;
  const Graph graph(sum.context());
  const Coord row = graph.add_dimension("row", 1);
  const Expr narrow = unwidened(*vector);
  const Coord copy = add_macro_tile(graph, "row", narrow.type(), joined({row}, axes_in({narrow})));
  insert_before(sum, add_assign(sum.region(), copy, narrow));
  std::vector<Expr> factors = product.factors;
  factors[vector - product.factors.begin()] = convert(product.type(), copy);
  sum.set("factors", factors);
  const auto has_row = [&](Coord tile) { return is_in(axes_of(tile), row); };
  for (const Op op : ops)
    if (!op.is("StoreTiled") && std::ranges::any_of(registers_of(op, false), has_row))
      for (const auto& [role, tile] : op.connections())
        tile.set("axes", joined({row}, axes_of(tile)));
}

} // namespace wavesmith
