// Expressions as text. Reading builds exactly what is written, so that printing gives it back.
#pragma once

#include "core/text/scanner.hpp"

#include <wavesmith/graph.hpp>

namespace wavesmith::core {

/// `names` is a table of further bare names, or empty.
Expr parse_expr(Graph graph, Scanner& scanner, Value names = {});

std::string print_expr(Expr expr);

/// The operation without its regions and Sequence edges.
std::string print_op(Op op);

} // namespace wavesmith::core
