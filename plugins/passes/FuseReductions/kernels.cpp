#include "kernels.hpp"

#include "fold.hpp"
#include "products.hpp"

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

} // namespace

void add_kernel(const Values& values, const Ops& stores, bool last) {
  const Op kernel = copy_of(values.kernel(), values.kernel().region());
  kernel.unset("unplanned");
  insert_before(values.kernel(), kernel);
  std::set<Coord> spare;
  if (last)
    for (const Coord tile : Graph(kernel.context()).coordinates("MacroTile"))
      spare.insert(tile);

  Ops goals = stores;
  for (const Op reduce : of_kind(values.nearest_reductions(stores), "Reduce"))
    goals = joined(goals, values.writers_of(result_of(reduce)));
  const Ops contractions = of_kind(values.nearest_reductions(goals), "TensorContraction");
  Ops ops = contractions.empty() ? Copier(spare).copy(slice_of(values.ops(), stores), kernel.body())
                                 : copy_products(values, contractions, goals, kernel.body(), spare);
  // All loads come before any store, because an output may be the same memory as an input.
  std::ranges::stable_partition(ops, [](Op op) { return !op.is("StoreTiled"); });
  chain(ops);
  if (!last)
    give_own_axes(ops, space_of(kernel));
  if (!contractions.empty())
    fold_axes(kernel);
}

} // namespace wavesmith::fusion
