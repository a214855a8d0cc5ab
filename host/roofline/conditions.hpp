// How much of a reduction its condition keeps.
#pragma once

#include "host/check/problem.hpp"

namespace wavesmith::host {

/// The share of its points at which the condition holds, from a fixed sample if they are many.
/// Whatever depends on a tensor or a float is taken to hold.
double share_kept(const Problem& problem, const std::vector<double>& scalars,
                  const formula::Node& condition);

} // namespace wavesmith::host
