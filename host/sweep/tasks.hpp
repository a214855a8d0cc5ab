// What a worker does for a sweep. Each task returns JSON, and throws what the commands would.
#pragma once

#include "host/flags.hpp"

namespace wavesmith::host::sweep {

/// Compiles a variant, checks it, and models it if the target has a model. The record of a right
/// variant has no `seconds` if its runner is a device's.
std::string examine(const Flags& flags);

/// Times the variants on their device in interleaved rounds, and gives a line for each. With
/// `has_baseline`, the first is that. Announces the position of the variant at work as the stage.
std::string time_together(const std::vector<Flags>& variants, int64_t rounds, bool has_baseline);

} // namespace wavesmith::host::sweep
