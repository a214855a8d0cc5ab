// The value of an expression, given those of its coordinates.
#pragma once

#include <wavesmith/coord.hpp>
#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/functions.hpp>

namespace wavesmith {

/// `value_of(Coord)` gives a ws_scalar. Edges are not followed.
template <class Leaves> ws_scalar evaluate(Expr expr, const Leaves& value_of) {
  const ws_expr_node& node = expr.node();
  if (node.opcode == WS_LITERAL)
    return node.literal;
  if (node.opcode == WS_REFERENCE)
    return value_of(Coord(expr.context(), node.coordinate));
  if (node.opcode == WS_CALL)
    return evaluate(expanded(expr), value_of);
  std::array<ws_scalar, 3> operands{};
  for (size_t i = 0; i < node.arity; ++i)
    operands.at(i) = evaluate({expr.context(), node.operands[i]}, value_of);
  return apply_scalar(node.opcode, node.type, Expr(expr.context(), node.operands[0]).type(),
                      operands);
}

} // namespace wavesmith
