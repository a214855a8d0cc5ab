// Which reductions can take the results of other products straight from their registers, and so
// make a chain.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// What the reductions of one chain have in common.
class Sweep {
public:
  /// Nothing unless the reduction gains from being in a chain.
  static std::optional<Sweep> led_by(const Values& values, Op reduction);

  /// What must come from an earlier kernel if one chain is to serve the stores. Empty if nothing.
  Tiles obstacle_to(const Ops& stores) const;

  /// These take the operations of such a kernel.
  Ops members_in(const Ops& ops) const;
  bool is_inner(Op reduction) const;
  /// The operand of an outer product that has the rows, and the other. Empty for a Reduce.
  std::array<Coord, 2> operands(Op member) const;
  /// What the terms of all the members must meet.
  std::vector<Expr> common_conditions(const Ops& members) const;
  /// The operations that the stores need, but for those that fill operands from memory.
  Ops slice(const Ops& stores) const;

  /// If the conditions cannot be solved, has an earlier kernel find each row's first and last term.
  /// Returns whether it did.
  bool search_bounds(const Ops& stores) const;

  Axes kept;   ///< all axes of a row's statistics
  Axes over;   ///< all that are reduced
  Axes rows;   ///< those of `kept` that no streamed operand has, the longest first
  Coord swept; ///< the one of `over` that is tiled
  Coord columns;

private:
  explicit Sweep(const Values& values) : values_(&values) {}

  bool take_axes(Op reduction, Coord middle);
  bool is_short(Coord axis, int64_t most) const;
  bool is_member(Op reduction) const;
  bool is_running(Op maximum, Op member) const;
  Ops sources_of(Op member) const;
  Tiles with_swept_last(Tiles tiles) const;
  Tiles obstacle_to_operand(Coord operand) const;

  const Values* values_;
  int bits_ = 0; ///< of all products' results: those of another width lie differently in the lanes
};

} // namespace wavesmith::fusion
