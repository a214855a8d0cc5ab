// One side of a workgroup's output tile, and which part of it each instruction of a wave takes.
#pragma once

#include <wavesmith/draft/contraction.hpp>

namespace wavesmith::lowering {

/// Instructions need not take consecutive stretches of a side. If `ways` of them take turns, `run`
/// positions at a time, then what a lane holds for them all is one longer vector.
struct Interleaving {
  int64_t ways = 1;
  int64_t run = 1;
};

/// What makes the loads and stores along an operand's own axis wide. `layout` is the operand's,
/// and a lane holds `result_run` neighbouring results of one instruction along that axis.
Interleaving choose_interleaving(Op contraction, const Operand& operand,
                                 const OperandLayout& layout, int64_t result_run);

class Side {
public:
  /// One instruction covers `edge` positions along the axis.
  Side(Coord axis, Coord wave, int64_t edge, Interleaving interleaving);

  Coord axis() const { return axis_; }
  /// Which of a wave's instructions along this side. The first picks an unbroken stretch of it.
  const std::vector<Coord>& dims() const { return dims_; }
  /// Where a position within that instruction lies along the axis.
  Expr position(Expr within) const;

private:
  Coord axis_;
  Interleaving interleaving_;
  std::vector<Coord> dims_;
  Expr origin_;
};

} // namespace wavesmith::lowering
