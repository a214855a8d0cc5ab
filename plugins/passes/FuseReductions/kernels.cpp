#include "kernels.hpp"

#include "fold.hpp"
#include "groups.hpp"
#include "products.hpp"
#include "sweep_shares.hpp"

#include <wavesmith/draft/expected.hpp>

namespace wavesmith::fusion {

namespace {

/// The sums come first, so that nothing else takes registers while they run. Either side of them,
/// and what follows them, is laid out in its own way, and so shares no tile with the others.
Ops copy_products(const Values& values, const Ops& contractions, const Ops& goals,
                  const Region& body, std::set<Coord>& spare) {
  const Coord axis = own_axes(contractions.front(), "a").front();
  Copier results(spare);
  std::array<Copier, 2> sides{Copier(spare), Copier(spare)};
  Ops ops;
  for (const Op contraction : contractions)
    ops = joined(ops, results.copy({values.writers_of(result_of(contraction)).front()}, body));
  for (const size_t side : {0, 1})
    for (const Op contraction : contractions) {
      const Ops writers = values.writers_of(operands_along(contraction, axis)[side]);
      ops = joined(ops, sides[side].copy(slice_of(values.ops(), writers), body));
    }
  for (const Op contraction : contractions) {
    const auto [a, b] = operands_along(contraction, axis);
    const Coord sum = results.tile_for(result_of(contraction));
    if (const Ops whole = stores_over(of_kind(goals, "StoreTiled"), axes_of(sum)); !whole.empty())
      sum.set("axes", axes_of_access(whole.front()));
    ops.push_back(copy_of(contraction, body)
                      .connect("accumulator", sum)
                      .connect("a", sides[0].tile_for(a))
                      .connect("b", sides[1].tile_for(b)));
  }
  return joined(ops, results.copy(values.elementwise_slice(goals), body));
}

/// Each operand that comes from memory is laid out in its own way, and each inner product has a
/// depth of its own.
Ops copy_chain(const Values& values, const Sweep& sweep, const Ops& stores, const Region& body,
               std::set<Coord>& spare) {
  Copier results(spare);
  std::set<Coord> none; // for tiles that change their axes while the source is still read
  Ops ops;
  for (const Op op : sweep.slice(stores)) {
    if (!op.is("TensorContraction")) {
      ops = joined(ops, results.copy({op}, body));
      continue;
    }
    const bool is_inner = sweep.is_inner(op);
    const Op product = copy_of(op, body).connect("accumulator", results.tile_for(result_of(op)));
    Ops producers;
    for (const char* role : {"a", "b"}) {
      const Coord operand = op.connection(role);
      const bool is_middle = !is_inner && operand == sweep.operands(op)[0];
      Copier own(is_inner ? none : spare);
      if (!is_middle)
        producers =
            joined(producers, own.copy(slice_of(values.ops(), values.writers_of(operand)), body));
      product.connect(role, (is_middle ? results : own).tile_for(operand));
    }
    if (is_inner)
      give_own_axes(producers, summed_axes(op));
    ops = joined(joined(ops, producers), {product});
  }
  return ops;
}

Op add_empty_kernel(const Values& values) {
  const Op kernel = copy_of(values.kernel(), values.kernel().region());
  kernel.unset("unplanned");
  insert_before(values.kernel(), kernel);
  return kernel;
}

std::set<Coord> spare_tiles(Graph graph, bool last) {
  const Tiles all = last ? graph.coordinates("MacroTile") : Tiles();
  return {all.begin(), all.end()};
}

/// All loads come before any store, because an output may be the same memory as an input.
void put_in_order(Ops ops) {
  std::ranges::stable_partition(ops, [](Op op) { return !op.is("StoreTiled"); });
  chain(ops);
}

/// Short rows are made up with further axes that share their operands.
void name_parts(Op kernel, Axes rows, Coord swept, Coord columns) {
  constexpr int64_t enough_rows = 128;
  if (rows.size() > 1 && !rows.front().get("group") &&
      expected_size(rows.front()).value_or(enough_rows) < enough_rows)
    rows = {fold(kernel, rows)};
  rows.front().set("part", "rows");
  swept.set("part", "swept");
  if (columns)
    columns.set("part", "columns");
  for (const Op product : kernel.descendants("TensorContraction")) {
    const Coord sum = result_of(product);
    const Axes last{rows.front(), is_in(axes_of(sum), swept) ? swept : columns};
    sum.set("axes", joined(without(axes_of(sum), last), last));
  }
}

} // namespace

void add_chain(const Values& values, const Sweep& sweep, const Ops& stores, bool last,
               const std::function<void(Op)>& plan) {
  const Op kernel = add_empty_kernel(values);
  std::set<Coord> spare = spare_tiles(Graph(kernel.context()), last);
  put_in_order(copy_chain(values, sweep, stores, kernel.body(), spare));
  Graph(kernel.context())
      .remark("the results along {} stay in registers until they are reduced", sweep.swept.name());
  if (const Op rest = share_sweep(kernel, sweep))
    plan(rest);
  std::map<Coord, Coord> fresh =
      give_own_axes(kernel.body().ops(), last ? Axes() : space_of(kernel));
  const auto [ragged, shifted] = count_from_group_starts(kernel);
  const auto own = [&, &old = ragged, &now = shifted](Coord axis) {
    axis = fresh.contains(axis) ? fresh.at(axis) : axis;
    return axis == old ? now : axis;
  };
  Axes rows = sweep.rows;
  std::ranges::transform(rows, rows.begin(), own);
  if (shifted && is_in(rows, shifted))
    rows = {shifted};
  name_parts(kernel, rows, own(sweep.swept), own(sweep.columns));
}

void add_kernel(const Values& values, const Ops& stores, bool last) {
  const Op kernel = add_empty_kernel(values);
  std::set<Coord> spare = spare_tiles(Graph(kernel.context()), last);
  Ops goals = stores;
  for (const Op reduce : of_kind(values.nearest_reductions(stores), "Reduce"))
    goals = joined(goals, values.writers_of(result_of(reduce)));
  const Ops contractions = of_kind(values.nearest_reductions(goals), "TensorContraction");
  const Ops ops = contractions.empty()
                      ? Copier(spare).copy(slice_of(values.ops(), stores), kernel.body())
                      : copy_products(values, contractions, goals, kernel.body(), spare);
  put_in_order(ops);
  if (!last)
    give_own_axes(ops, space_of(kernel));
  count_from_group_starts(kernel);
  if (!contractions.empty())
    fold_axes(kernel);
}

} // namespace wavesmith::fusion
