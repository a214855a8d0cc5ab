// Which of a call's instructions, branches and loops a run has exercised.
#pragma once

#include "machine/call.hpp"

#include <wavesmith/value.hpp>

namespace emulator {

wavesmith::Fields describe_coverage(const Call& call, const Counts& counts);

} // namespace emulator
