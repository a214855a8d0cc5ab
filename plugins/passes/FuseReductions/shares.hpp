// Workgroups can each take a share of a reduction's terms. A second reduction then combines their
// results, always in the same order. Until LowerTile deals the terms out, share 0 has them all.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// `count` times the sizes of some axes, up to INT32_MAX.
Expr clamped_count(const Axes& axes, Expr count);

Coord add_share_axis(Expr count);

/// Whether a reduction is so long, and has so few results, that most of the device would be idle:
/// at the sizes of `--for-size`, or else at likely ones. It takes more idleness if its terms are
/// read again, since one kernel could then do without further launches.
bool wants_shares(const Values& values, Op reduce, bool is_reread);

/// Makes reductions of one shape combine shares, of which there are enough to fill the device.
/// Returns the tiles that hold the shares.
Tiles share_among_workgroups(const Values& values, const Ops& reduces);

/// The same for reductions of a product's results, with one share for each tile of the product.
Tiles share_among_tiles(const Ops& reduces, Op contraction);

} // namespace wavesmith::fusion
