// Sets a modelled time beside the least that the formula could take on the target.
#pragma once

#include "host/check/trial.hpp"
#include "host/roofline/work.hpp"

namespace wavesmith::host {

/// The least cycles that each part of the whole device needs.
struct Roofline {
  Work work;
  double memory = 0;
  double matrix = 0;
  double vector = 0;

  double cycles() const { return std::max({memory, matrix, vector}); }
};

/// The runner's answer, with `roofline` added to its `model` if it has one. If the kernel is far
/// from that, and `may_warn`, there is a `warning` too.
core::Answer with_roofline(const Problem& problem, const TrialResult& result, bool may_warn);

} // namespace wavesmith::host
