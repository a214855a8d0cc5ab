// Conditions on a reduced axis, as bounds of its loop.
#pragma once

#include "rows.hpp"

#include <wavesmith/draft/intervals.hpp>

namespace wavesmith {

struct Stretch {
  Expr begin;
  Expr end;
};

/// What it must search for goes just before `anchor`.
class Bounds {
public:
  /// `ops` fill the tiles that the conditions read.
  Bounds(Op anchor, Coord axis, const std::vector<Expr>& conditions, const std::vector<Op>& ops,
         const TileRows& rows);

  /// Those of the conditions that the bounds stand for.
  const std::vector<Expr>& solved() const { return solved_; }
  /// For each of their intervals: where they hold for a row, for some row of the tile, and for all.
  std::vector<Stretch> for_row() const;
  const std::vector<Stretch>& for_some() const { return for_some_; }
  std::vector<Stretch> for_all() const { return over_tile(false); }
  /// One that covers all of for_some().
  Stretch hull() const;

private:
  Expr clamped(Expr position) const;
  Expr extreme(Expr position, bool is_greatest) const;
  std::vector<Stretch> over_tile(bool is_hull) const;

  Graph graph_;
  Op anchor_;
  Coord axis_;
  const TileRows& rows_;
  std::vector<Expr> solved_;
  Intervals intervals_{1};
  std::vector<Stretch> for_some_;
};

/// The value, from a Variable unless the launcher can know it.
Expr named(Op anchor, const std::string& name, Expr value);

/// Has a loop skip the steps of `tile` positions that lie outside a stretch. `steps` counts those
/// that it takes for each.
void narrow_loop(Op loop, const Stretch& stretch, int64_t tile, Expr steps);

/// Narrows the loops of reductions that are not chained, and leaves their masks to the loads.
void skip_empty_steps(Op kernel, const TileRows& rows);

} // namespace wavesmith
