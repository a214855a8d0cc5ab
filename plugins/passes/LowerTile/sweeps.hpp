// The loops of a kernel whose Reduce operations all run over the same axes, its "columns".
#pragma once

#include <wavesmith/draft/tiling.hpp>

namespace wavesmith {

/// Reductions that need no result of each other share a sweep over the columns. Each sweep is a
/// loop that loads its terms anew, unless the columns fit their `resident` tile, which holds them
/// for all. Returns the other axes, the outermost first.
Axes lower_sweeps(Op kernel);

/// Frees reductions with one `share` from the condition that gives all their terms to share 0, and
/// returns its axis. The caller deals the terms out.
Coord take_share(const std::vector<Op>& reduces);

} // namespace wavesmith
