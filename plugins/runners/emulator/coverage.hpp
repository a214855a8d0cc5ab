// Which of a call's instructions, branches and loops a run has exercised.
#pragma once

#include "machine/call.hpp"

#include <wavesmith/value.hpp>

namespace emulator {

// `seen` is that of Counts.
wavesmith::Fields describe_coverage(const Call& call, std::span<const u8> seen);

} // namespace emulator
