// A chain with few rows leaves most of the device idle, unless workgroups share its sweep.
#pragma once

#include "sweep.hpp"

namespace wavesmith::fusion {

/// If that pays, has the kernel leave each share's results in the workspace. Returns a kernel,
/// still unplanned, that combines them and does the rest.
Op share_sweep(Op kernel, const Sweep& sweep);

} // namespace wavesmith::fusion
