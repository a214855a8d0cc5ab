// The parallel loops over a kernel's results, and what can be said of one tile of them.
#pragma once

#include <wavesmith/draft/tiling.hpp>

namespace wavesmith {

/// The positions of one tile that count: from 0 to a last one along each axis.
class TileRows {
public:
  void add(Coord inner, Expr last) { lasts_.emplace(inner, last); }

  /// The axes of the tile that a value varies along.
  Axes axes_in(Expr value) const;
  Expr last(Coord inner) const { return lasts_.at(inner); }
  /// No less than the value's greatest in the tile, or no more than its least. Empty if the value
  /// neither rises nor falls along each axis.
  Expr extreme(Expr value, bool is_greatest) const;
  /// False only if the condition fails everywhere in the tile.
  Expr may_hold(Expr condition) const { return test(condition, false); }
  /// True only if it holds everywhere.
  Expr must_hold(Expr condition) const { return test(condition, true); }

private:
  Expr test(Expr condition, bool everywhere) const;

  std::map<Coord, Expr> lasts_;
};

struct ParallelLoops {
  std::map<Coord, Coord> counters; ///< of each axis
  TileRows rows;
};

/// Puts the kernel's body in a loop over the tiles of each axis, the first outermost. Those of
/// `backward` go from the last to the first. Tiles that would store nothing are skipped.
ParallelLoops add_parallel_loops(Op kernel, const Axes& axes, Coord backward = {});

} // namespace wavesmith
