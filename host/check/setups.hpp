// The trials that check a kernel at one size.
#pragma once

#include "host/check/contents.hpp"
#include "host/check/placement.hpp"

namespace wavesmith::host {

/// All that decides one trial.
struct Setup {
  std::string name; ///< for people, such as "whole numbers"
  Problem problem;
  Numbers numbers;
};

/// The two trials on the data that the flags describe. Only the second keeps the least strides, so
/// its timing and its outputs are the ones that a run reports.
Setup whole_setup(const Problem& problem);
Setup real_setup(const Problem& problem);

/// The trials that those two leave to do: random data in place of given data, scalars at zero, odd
/// strides, a large mean, and a wide range.
std::vector<Setup> further_setups(const Problem& problem);

/// With random numbers for the inputs that --input or --fill give, and no files to write. The fills
/// of outputs and of one-element tensors stay, as the values of --arg do.
Problem with_random_inputs(Problem problem);

/// The scalars and one-element tensors that no flag fixes, and that can be zero.
std::vector<std::string> open_factors(const Problem& problem);
/// A trial with these at zero, which is named for them.
Setup zeroed_setup(Problem problem, const std::vector<std::string>& zeros, Numbers numbers);

/// What to add to the flags that gave `asked`, for a run that has this trial among its own.
std::string flags_for(const Problem& tried, const Problem& asked);

} // namespace wavesmith::host
