// The two graphs as Graphviz text.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::host {

/// Operations, their order and their regions. `fold` gives copies of an operation one node.
std::string draw_control(Graph graph, bool fold);

/// How indices derive from one another, and how data moves through storage. `fold` gives a tile
/// and its duplicates one node.
std::string draw_coordinates(Graph graph, bool fold);

} // namespace wavesmith::host
