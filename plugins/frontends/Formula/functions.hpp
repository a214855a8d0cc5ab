// A formula's operators and functions, in the graph's opcodes.
#pragma once

#include <wavesmith/draft/formula/formula.hpp>
#include <wavesmith/graph.hpp>

namespace wavesmith::frontend {

/// As a number a bool is 0 or 1, and as a bool a number is true unless it is 0.
Expr as_type(ws_type type, Expr value);

/// The operands have the types that the node takes.
Expr applied(const formula::Node& node, const std::vector<Expr>& operands);
/// The same for a function that a plugin adds.
Expr called(const formula::Formula& formula, const formula::Node& node,
            const std::vector<Expr>& operands);

} // namespace wavesmith::frontend
