// Times kernels, in a model or on a device, and checks nothing.
#pragma once

#include "host/check/trial.hpp"

namespace wavesmith::host {

/// A runner that can model time by itself has this option.
inline constexpr std::string_view model_option = "model_only";
/// A runner for devices has these options. See <wavesmith/device.hpp>.
inline constexpr std::string_view time_option = "time_only";
inline constexpr std::string_view probe_option = "probe_only";

/// Calls a runner whose `model_option` is set. Only given and small inputs have memory.
TrialResult run_modelled(const Problem& problem, const Program& program);

/// The data is made once, for any number of kernels.
class Timer {
public:
  /// The inputs are random reals, unless the problem fixes them. Outputs take no memory here.
  explicit Timer(Problem problem);

  const Problem& problem() const { return problem_; }
  /// The runner must have `time_option`. Each call copies the inputs to the device afresh.
  TrialResult time(const Program& program) const;

private:
  Problem problem_;
  Memories memories_;
};

/// Refuses what a device's runner would, before any time goes into data. Other runners are let be.
void probe_device(const Problem& problem, const Program& program);

/// Adds `tflops` and `gigabytes_per_second` to what the runner reported as `measured`, if anything.
void add_rates(const Problem& problem, TrialResult& result);

} // namespace wavesmith::host
