// Jumps over the middle of a long loop. If three strides of iterations took the same path and moved
// each register by the same amount, so will the next ones, until some comparison changes its
// answer.
#pragma once

#include "machine/registers.hpp"

#include <optional>
#include <span>

namespace emulator::model {

// The difference between the operands of a comparison.
struct Gap {
  u32 value;
  bool steers; // it has a say in the path, and not only in addresses
};
using Gaps = std::span<const Gap>; // in the order in which they ran

// How many more strides can follow these three before a gap closes: zero if none is closing, and
// nothing if the strides are not alike.
std::optional<u64> strides_ahead(const std::array<Gaps, 3>& strides);

// Every word of the registers with these numbers.
using Snapshot = std::vector<u32>;
Snapshot snapshot(const Registers& registers, std::span<const u32> numbers);

// Moves on the registers that changed alike in the two strides that began at these snapshots.
void advance(Registers& registers, std::span<const u32> numbers, const Snapshot& first,
             const Snapshot& second, u64 strides);

} // namespace emulator::model
