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

/// What an operand that is contiguous along its own axis needs, if anything.
std::optional<Interleaving> interleaving_for_loads(Op contraction, Coord axis,
                                                   const OperandLayout& layout, int64_t edge);

/// The bits of each tensor that the rest of the kernel usually moves in rows along `axis`.
std::vector<int> result_widths(Op contraction, Coord axis);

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
