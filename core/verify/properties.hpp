// Whether a graph keeps the properties that can be told from its form.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::core {

/// Something in the graph that goes against the property. Empty if nothing does, or if that cannot
/// be told.
std::string evidence_against(Graph graph, std::string_view property);

} // namespace wavesmith::core
