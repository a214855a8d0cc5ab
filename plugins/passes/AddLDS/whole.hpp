// Staging for a tile of two axes that goes whole through a buffer of its own, in every step.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::staging {

/// The tile's axes, the one along which memory is contiguous last.
std::vector<Coord> axes_in_memory_order(Op load);

bool is_gathered(Op load);

/// Whether the lanes can share the tile evenly.
bool can_stage_whole(Op load);

/// For such a load, on a target that has direct loads.
bool suits_direct_loads(Op load);

/// `direct` marks the tile for AddDirect2LDS, unless it must change on its way.
void stage_whole(Op load, Op loop, bool direct);

} // namespace wavesmith::staging
