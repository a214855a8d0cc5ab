// Builds a kernel from the operations that some stores need.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// Adds the kernel just before the source. The `last` may take over the source's tiles and axes,
/// and with them their names.
void add_kernel(const Values& values, const Ops& stores, bool last);

} // namespace wavesmith::fusion
