// The kernel with one pipeline on one target, read but not compiled.
#pragma once

#include "host/job/job.hpp"

namespace wavesmith::host::sweep {

struct Setup {
  /// `chosen_runner` is the experiment's.
  Setup(Flags given, const std::optional<core::Setting>& chosen_runner, std::filesystem::path kept);

  /// Empty if the target names none.
  std::string targets_runner();
  std::string runner() { return flags.runner.empty() ? targets_runner() : flags.runner; }
  /// The plugins that are not shipped.
  std::vector<std::filesystem::path> foreign_files();

  Flags flags;
  Job job;
  /// The pipeline's steps, then the target's emitter and runner, then the chosen runner.
  std::vector<core::Step> plugins;
  std::filesystem::path kept_place;       ///< of the copies of its plugins, in a sweep's folder
  std::vector<std::string> lasting_names; ///< of its files: a shipped one's name, or else a hash
};

} // namespace wavesmith::host::sweep
