// Builds a kernel from the operations that some stores need.
#pragma once

#include "sweep.hpp"

namespace wavesmith::fusion {

/// Adds the kernel just before the source. The `last` may take over the source's tiles and axes,
/// and with them their names.
void add_kernel(const Values& values, const Ops& stores, bool last);

/// The same for a chain. If workgroups share its sweep, a further kernel goes to `plan`.
void add_chain(const Values& values, const Sweep& sweep, const Ops& stores, bool last,
               const std::function<void(Op)>& plan);

} // namespace wavesmith::fusion
