// Elements that share a byte must be stored by one lane.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::fusion {

/// Where a kernel's lanes might not hold such neighbours, it writes a wider array in the workspace
/// instead, and another kernel packs that.
void pack_apart(Graph graph);

} // namespace wavesmith::fusion
