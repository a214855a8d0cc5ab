// Why a kernel is far from its roofline, as far as the model's tallies and the launches show it.
#pragma once

#include "host/roofline/roofline.hpp"

namespace wavesmith::host {

/// One or two, each with its remedy. `result` must have reported a `model`.
std::vector<std::string> find_causes(const Problem& problem, const TrialResult& result,
                                     const Roofline& roofline);

} // namespace wavesmith::host
