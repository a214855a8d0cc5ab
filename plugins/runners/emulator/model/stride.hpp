// Jumps over the middle of a long loop. If two strides of iterations took the same path and moved
// each register by the same amount, so will the next ones, until some comparison changes its
// answer.
#pragma once

#include "machine/registers.hpp"

#include <span>

namespace emulator::model {

// The difference between the operands of each comparison, in the order in which they ran.
using Gaps = std::span<const u32>;

// How many more strides can follow these two before a gap closes. Zero if none is closing.
u64 strides_ahead(Gaps first, Gaps second);

// The vector registers that a wave owns, then the scalar ones.
using Snapshot = std::vector<u32>;
Snapshot snapshot(const Registers& registers, u32 vgprs);

// Moves on the registers that changed alike in the two strides that began at these snapshots.
void advance(Registers& registers, u32 vgprs, const Snapshot& first, const Snapshot& second,
             u64 strides);

} // namespace emulator::model
