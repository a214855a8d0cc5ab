// Graph text, as docs/graph.md describes it.
#pragma once

#include <wavesmith/graph.hpp>

#include <map>

namespace wavesmith::core {

/// Whether the text opens as graph text does.
bool is_graph_text(std::string_view text);

/// Fills an empty graph, or refuses with "file:line:column: cause". It does not verify.
void parse_graph(Graph graph, std::string_view text, std::string_view file);

std::string print_graph(Graph graph);

/// The numbers of `@1` and so on. Texts that share them give an operation the same one.
using Labels = std::map<Op, size_t>;
std::string print_graph(Graph graph, Labels& labels);

std::string print_value(Value value);

} // namespace wavesmith::core
