// The value of the report's key `model`.
#pragma once

#include "model/model.hpp"

namespace emulator::model {

wavesmith::Fields describe(const CallTiming& call, const Parameters& parameters);

} // namespace emulator::model
