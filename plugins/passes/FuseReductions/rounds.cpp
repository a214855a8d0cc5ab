#include "rounds.hpp"

#include "shares.hpp"

namespace wavesmith::fusion {
namespace {

/// More than any norm takes, so that only long chains pay for the workspace.
constexpr int most_rounds = 8;
constexpr int64_t longest_held_row = 1 << 15;

bool is_storable_row(Op op, const Shape& shape) {
  return op.is("Assign") && bit_size(result_of(op).type()) >= 8 &&
         is_same_set(axes_of(result_of(op)), joined(shape.kept, shape.over));
}

} // namespace

Tiles obstacle_to_rounds(const Values& values, const Ops& stores, const Shape& shape) {
  const Graph graph(values.kernel().context());
  if (clamped_count(shape.over, graph.integer(1)).facts().max <= longest_held_row)
    return {};
  std::map<Coord, int> rounds_before;
  for (const Op op : slice_of(values.ops(), values.nearest_reductions(stores))) {
    int rounds = 0;
    for (const Coord read : registers_of(op, false))
      rounds = std::max(rounds, rounds_before[read]);
    if (rounds >= most_rounds && is_storable_row(op, shape))
      return {result_of(op)};
    for (const Coord written : registers_of(op, true))
      rounds_before[written] = rounds + (is_reduction(op) ? 1 : 0);
  }
  return {};
}

} // namespace wavesmith::fusion
