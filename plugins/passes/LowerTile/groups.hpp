// Ragged groups have tiles of their own, whose number only the device knows. The grid has a slot
// for as many as they can come to if they do not overlap, and each workgroup finds the tile of its
// slot.
#pragma once

#include <wavesmith/draft/tiling.hpp>

namespace wavesmith {

struct Groups {
  Coord axis; ///< that counts from each group's start
  Coord group;
  int64_t tile;
};

std::optional<Groups> groups_among(const Axes& axes);

/// Has the kernel's body run for the tiles of one slot, given the `length` of each group and the
/// `counters` of the two axes. Returns the counter of the slots.
Coord deal_out_tiles(Op kernel, const Groups& groups, Expr length,
                     const std::map<Coord, Coord>& counters);

} // namespace wavesmith
