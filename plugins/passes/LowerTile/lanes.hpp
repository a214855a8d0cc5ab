// Small searches that the lanes of a wave share, before the kernel's tiles are laid out. Every wave
// repeats them, and so none waits for another.
#pragma once

#include <wavesmith/draft/dataflow.hpp>

namespace wavesmith {

/// Puts its operations just before `anchor`. Values are indices that fit 32 bits.
class Lanes {
public:
  explicit Lanes(Op anchor) : graph_(anchor.context()), anchor_(anchor) {}

  Coord lane() const { return lane_of(graph_); }
  /// The value, from a register of each lane.
  Expr keep(Expr value) const;
  /// The sum, the minimum or the maximum over all lanes, in a Variable.
  Coord combine(ws_opcode how, Expr value) const;
  /// The sum over this lane and those below it.
  Expr running_sum(Expr value) const;

private:
  Coord add_register() const;
  Expr shuffled(Expr kept, int64_t flip) const;

  Graph graph_;
  Op anchor_;
};

} // namespace wavesmith
