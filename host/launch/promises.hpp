// Holds a caller's arguments to what a kernel may assume.
#pragma once

#include "host/launch/launcher.hpp"

namespace wavesmith::host {

/// Every parameter of a call. Strides that are not given are dense, and addresses null. Refuses an
/// unknown name, and a size, scalar or stride that is missing or breaks a promise.
Parameters complete_parameters(const formula::Signature& signature,
                               std::span<const ws_parameter> given);

/// Of the tensors that the call uses, refuses one that is null, unaligned or not as dense as
/// promised, and one that an output or the workspace overlaps.
void check_addresses(const formula::Signature& signature, const Launcher& launcher,
                     const Parameters& parameters);

/// Refuses a launch that has more than `max_threads` along some axis.
void check_grids(std::span<const PackedLaunch> launches, int64_t max_threads);

} // namespace wavesmith::host
