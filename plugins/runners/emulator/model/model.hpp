// The timing model's way in and out: times the launches of one call, and words the report.
#pragma once

#include "machine/call.hpp"
#include "model/launch.hpp"

namespace emulator::model {

// Touches none of the tensors.
std::vector<LaunchTiming> time_call(Call& call, Request request);

// The value of the report's key `model`.
wavesmith::Fields describe(const std::vector<LaunchTiming>& launches, const Parameters& parameters);

} // namespace emulator::model
