#include "products.hpp"

#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/vector_unit.hpp>

namespace wavesmith::fusion {

namespace {

constexpr size_t most_products = 4;

/// Whether two reductions can share their loop, their instruction and their layouts.
bool multiply_alike(const Values& values, Op reduction, Op contraction) {
  if (reduction.is("Reduce") || Shape(reduction) != Shape(contraction) ||
      result_of(reduction).type() != result_of(contraction).type())
    return false;
  const auto types_behind = [&](Coord operand) {
    std::vector<ws_type> types;
    for (const Op op : slice_of(values.ops(), values.writers_of(operand)))
      for (const Coord tile : registers_of(op, true))
        types.push_back(tile.type());
    return types;
  };
  const Coord axis = own_axes(contraction, "a").front();
  return std::ranges::equal(
      operands_along(reduction, axis), operands_along(contraction, axis), [&](Coord a, Coord b) {
        return is_same_set(axes_of(a), axes_of(b)) && types_behind(a) == types_behind(b);
      });
}

/// Such a product is left free for SplitK. Its few results cost little in the workspace.
bool is_thin_and_deep(Op contraction) {
  constexpr double least_tile = 64 * 64;
  constexpr double deep = 2048;
  const Shape shape(contraction);
  const int64_t units = Target(Graph(contraction.context()))["compute_units"].integer_or(1);
  return expected_count(shape.kept, INT32_MAX) < static_cast<double>(units) * least_tile &&
         expected_count(shape.over, INT32_MAX) >= deep;
}

/// The axes of one side may be folded into one, so it takes all of them or none.
bool runs_over_results(Op reduce, Op contraction) {
  const Shape shape(reduce);
  return is_same_set(joined(shape.kept, shape.over), Shape(contraction).kept) &&
         std::ranges::all_of(std::array{"a", "b"}, [&](const char* role) {
           const Axes side = own_axes(contraction, role);
           return is_subset(side, shape.over) || is_subset(side, shape.kept);
         });
}

} // namespace

std::array<Coord, 2> operands_along(Op contraction, Coord axis) {
  const Coord a = contraction.connection("a");
  const Coord b = contraction.connection("b");
  return is_in(axes_of(a), axis) ? std::array{a, b} : std::array{b, a};
}

Tiles obstacle_to_products(const Values& values, const Ops& reductions, Op leader) {
  for (const Op reduction : of_kind(reductions, "TensorContraction"))
    for (const char* role : {"a", "b"})
      if (const Coord operand = reduction.connection(role);
          Shape(reduction) == Shape(leader) && !values.nearest_reductions(operand).empty())
        return {operand};
  for (const Op reduction : without(reductions, {leader}))
    if (reductions.size() > most_products || !multiply_alike(values, reduction, leader))
      return {result_of(reduction)};
  return {};
}

std::optional<Epilogue> reducing_epilogue(const Values& values, const Ops& outputs,
                                          Op contraction) {
  const auto needs_it = [&](Op op) {
    return is_in(values.nearest_reductions(Ops{op}), contraction);
  };
  Epilogue found;
  for (const Op reduce : of_kind(slice_of(values.ops(), outputs), "Reduce"))
    if (runs_over_results(reduce, contraction) && needs_it(reduce))
      found.reduces.push_back(reduce);
  if (found.reduces.empty() || is_thin_and_deep(contraction))
    return std::nullopt;
  std::ranges::copy_if(stores_over(outputs, Shape(contraction).kept),
                       std::back_inserter(found.stores), needs_it);
  for (const Op op : joined(found.reduces, found.stores))
    found.products = joined(found.products, values.nearest_reductions(Ops{op}));

  const Ops rest = slice_of(values.ops(), without(outputs, found.stores),
                            [&](Op op) { return is_in(found.reduces, op); });
  const auto comes_too_soon = [&](Op store) { return may_overwrite(store, rest); };
  if (overlap(rest, found.products) || overlap(found.products, found.reduces) ||
      std::ranges::any_of(found.stores, comes_too_soon))
    return std::nullopt;
  return found;
}

bool has_sure_instruction(Op contraction) {
  const ws_type sum = result_of(contraction).type();
  const auto is_sure = [&](const MatrixInstruction& one) {
    return !is_on_vector_unit(one) && one.d.type() == sum &&
           (one.a.type() == sum || (one.a.type() == contraction.connection("a").type() &&
                                    one.b.type() == contraction.connection("b").type()));
  };
  return std::ranges::any_of(Target(Graph(contraction.context())).matrix_instructions(), is_sure);
}

std::vector<MatrixInstruction> possible_instructions(Op contraction) {
  std::vector<MatrixInstruction> all = Target(Graph(contraction.context())).matrix_instructions();
  if (has_sure_instruction(contraction))
    std::erase_if(all, is_on_vector_unit);
  return all;
}

} // namespace wavesmith::fusion
