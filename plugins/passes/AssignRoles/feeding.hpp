// The work of the waves that fill LDS.
#pragma once

#include "rings.hpp"

namespace wavesmith::roles {

/// When hardware can make all these copies.
Expr suits_hardware(const Ops& copies);

/// Removes all that the copies among `ops` and their descendants do not need.
void keep_only_copies(const Ops& ops);

struct Feeders {
  Expr wave;     ///< its number among them
  int64_t count; ///< one, unless they may have to make copies by themselves
  Expr rank;     ///< of the workgroup
  Coord ranks;   ///< the counter that stands for that in the copies; empty without clusters
};

/// Has a run of copies wait for its slot, and signal when that is full.
void feed(const Ring& ring, const Ops& run, const Feeders& feeders);

} // namespace wavesmith::roles
