// What a worker does for a sweep. Each task throws what the commands would.
#pragma once

#include "host/flags/flags.hpp"

namespace wavesmith::host::sweep {

/// The name of the runner's device, or nothing if it models time. Refuses if it does neither, or if
/// no device fits the target. Compiles nothing.
std::string find_device(const Flags& flags);

/// Compiles a variant, checks it, and models it if the target has a model. The JSON record of a
/// right variant has no `seconds` if its runner is a device's. During the check, the stage is its
/// size.
std::string examine(const Flags& flags);

/// Checks a variant as `run` does with no --size, and on the grid and the depth of its case.
/// Gives nothing if it is right, and otherwise its JSON record.
std::string examine_fully(const Flags& flags);

/// Times the variants on their device in interleaved rounds, and gives a line of JSON for each.
/// With `has_baseline`, the first is that. Announces the position of the variant at work as the
/// stage.
std::string time_together(const std::vector<Flags>& variants, int64_t rounds, bool has_baseline);

} // namespace wavesmith::host::sweep
