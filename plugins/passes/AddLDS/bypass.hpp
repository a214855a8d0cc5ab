// Operands that need no LDS, and go from memory straight into the registers that use them.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::staging {

/// Whether a wave reads one unbroken stretch of memory with each instruction, and few other waves
/// read it too.
bool is_in_lane_order(Op load);

/// Has the load fetch all of a step at once, at the top of the loop's body, where AddPrefetch can
/// send it ahead.
void load_whole_step(Op load, Op loop);

} // namespace wavesmith::staging
