// Machine code as text, in the form that docs/machine-passes.md describes.
#pragma once

#include "core/text/scanner.hpp"

#include <wavesmith/graph.hpp>

#include <functional>

namespace wavesmith::core {

std::string print_instruction(Graph graph, const ws_instruction& instruction);
/// A section for each kernel that has code.
std::string print_code(Graph graph);

/// Reads one section, from after its word `code`. `read_value` reads an attribute's value.
void parse_code(Graph graph, Scanner& scanner, const std::function<Value()>& read_value);

} // namespace wavesmith::core
