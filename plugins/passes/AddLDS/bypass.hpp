// Operands that need no LDS, and go from memory straight into the registers that use them.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::staging {

/// Whether a wave reads one unbroken stretch of memory with each instruction.
bool is_in_lane_order(Op load);
/// How many of a workgroup's waves read the same.
int64_t sharers_of(Op load);

/// Has the load fetch all of a step at once, at the top of the loop's body, where AddPrefetch can
/// send it ahead.
Op load_whole_step(Op load, Op loop);

/// For what that returns, if it is small: a copy frees its registers for the load of a later step.
void hand_on_at_once(Op load);

/// For what that returns, if it is in lane order: the waves that need the same each load a part,
/// and hand it on through LDS just as it lies.
void share_through_lds(Op load, bool may_be_direct);

} // namespace wavesmith::staging
