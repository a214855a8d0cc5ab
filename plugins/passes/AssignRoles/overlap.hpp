// Keeps the matrix unit busy from one step of a loop to the next.
#pragma once

#include "rings.hpp"

namespace wavesmith::roles {

/// A loop with one batch of multiplies waits for each only once it has started the next. In one
/// with vector work between two batches, the next step's first follows this step's second at once.
/// Its groups may then take turns, so that one multiplies while another does that work.
void overlap_steps(Op loop, bool takes_turns);

} // namespace wavesmith::roles
