// Gives each part of a contraction's route a MacroTile of the type that it is needed in.
#pragma once

#include "blocks.hpp"

#include <wavesmith/draft/route.hpp>

namespace wavesmith::lowering {

/// The scales may be empty.
struct OperandTiles {
  Coord values;
  Coord own_scale;
  Coord sum_scale;
};

class OperandMaker {
public:
  /// `first` is the first of a loop's contractions. New Assigns go before it.
  OperandMaker(Op first, Blocks& blocks)
      : first_(first), depth_(summed_axes(first).at(0)), blocks_(blocks) {}

  /// Products that have an operand in common get the same tiles.
  OperandTiles tiles_for(Coord operand, const Feed& feed, const MatrixInstruction& instruction,
                         ws_type type, ws_type sum);

private:
  Coord tile_for(Expr value, const Axes& axes, const std::string& name) const;
  void shrink_loads(Expr value, int64_t longest);

  Op first_;
  Coord depth_;
  Blocks& blocks_;
  std::map<Coord, OperandTiles> made_;
};

/// `sum + scale * partial`, in the sum's type. The scale may be empty.
Expr with_partial(Coord sum, Coord partial, Expr scale);

/// Removes the Assigns of a step whose results are no longer read, there or as one of `read`.
void purge_unread(const Region& step, std::vector<Coord> read);

} // namespace wavesmith::lowering
