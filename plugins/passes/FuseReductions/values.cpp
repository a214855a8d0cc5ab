#include "values.hpp"

#include <wavesmith/draft/workspace.hpp>

namespace wavesmith::fusion {

bool may_overwrite(Op store, const Ops& ops) {
  return std::ranges::any_of(of_kind(ops, "LoadTiled"), [&](Op load) {
    return load.get("index").exprs() == store.get("index").exprs() &&
           !is_in_workspace(load.connection("tensor"));
  });
}

Shape::Shape(Op reduction)
    : kept(axes_of(result_of(reduction))),
      over(reduction.is("Reduce") ? Reduction(reduction).over : summed_axes(reduction)) {}

Ops alike(Ops reductions, Op first) {
  std::erase_if(reductions, [&](Op op) {
    return op != first && (!op.is("Reduce") || !first.is("Reduce") || Shape(op) != Shape(first));
  });
  return reductions;
}

Tiles results_of(const Ops& reductions) {
  Tiles results(reductions.size());
  std::ranges::transform(reductions, results.begin(), result_of);
  return results;
}

Ops Values::writers_of(Coord tile) const {
  Ops writers = ops();
  std::erase_if(writers, [&](Op op) { return !writes(op, tile); });
  return writers;
}

Ops Values::elementwise_slice(const Ops& goals) const {
  const Ops all = ops();
  std::vector<Coord> reduced;
  for (const Op op : all)
    if (is_reduction(op))
      reduced.push_back(result_of(op));
  return slice_of(all, goals, [&](Op op) { return overlap(registers_of(op, true), reduced); });
}

Ops Values::nearest_reductions(const Ops& goals) const {
  std::vector<Coord> read;
  for (const Op op : elementwise_slice(goals))
    read = joined(read, registers_of(op, false));
  Ops found = without(ops(), goals);
  std::erase_if(found, [&](Op op) { return !is_reduction(op) || !is_in(read, result_of(op)); });
  return found;
}

Ops Values::nearest_reductions(Coord tile) const {
  const Ops writers = writers_of(tile);
  return is_reduction(writers.back()) ? Ops{writers.back()} : nearest_reductions(writers);
}

} // namespace wavesmith::fusion
