// Puts the kernels of several graphs of one formula into one, each under a condition.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::host {

/// Whether they differ in nothing but their headers and their code.
bool are_alike(Graph a, Graph b);

/// A value of another graph that mentions no coordinate.
Value copied_into(Graph graph, Value value);

/// Adds all of `part` to `whole`, with grids that are empty unless `when` holds. That is an
/// expression over the sizes, and may hold for no other part.
void join_graph(Graph whole, Graph part, const std::string& when);

} // namespace wavesmith::host
