// Checks that a graph means something.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::core {

/// Throws an Error that names the node at fault, after "file:line: " if it came from text. It needs
/// the target to be set, and looks only at what changed since it last passed.
void verify(Graph graph);

} // namespace wavesmith::core
