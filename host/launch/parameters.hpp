// From the named values of the C API to all the parameters of a call.
#pragma once

#include "host/launch/launcher.hpp"

namespace wavesmith::host {

/// Strides that are not given are dense, and addresses null. Refuses an unknown name, and a size or
/// scalar that is missing.
Parameters complete_parameters(const formula::Signature& signature,
                               std::span<const ws_parameter> given);

} // namespace wavesmith::host
