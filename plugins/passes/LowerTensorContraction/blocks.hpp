// Tiles whose elements repeat over blocks of an axis, as scales do, keep one for each block.
#pragma once

#include <wavesmith/draft/contraction.hpp>

namespace wavesmith::lowering {

class Blocks {
public:
  /// Gives a load's tile an axis of blocks, of at most `longest` along the `depth`, in place of
  /// each along which it repeats. An axis that is one block goes.
  void shrink(Op load, Coord depth, int64_t longest = 0);
  /// The distribution, with a place for the blocks of each of its axes.
  Distribution with_blocks(Distribution distribution) const;
  int64_t shortest_along(Coord axis) const;

private:
  std::map<std::pair<Coord, int64_t>, Coord> axes_;
};

} // namespace wavesmith::lowering
