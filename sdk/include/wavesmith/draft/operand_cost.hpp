// What it takes to turn loaded values into a matrix instruction's operand.
#pragma once

#include <wavesmith/draft/exactness.hpp>
#include <wavesmith/target.hpp>

namespace wavesmith {

/// A rough count of the vector instructions for each element that becomes `type`. It leaves out
/// masks, which only a loop's last step has.
inline double widening_cost(const Target& target, Expr value, ws_type type) {
  const auto converts_pairs = [&](Expr from) {
    return std::ranges::count(target["pair_conversions"].strings(),
                              type_name(unwidened(from).type())) != 0;
  };
  value = unwidened(value);
  switch (value.opcode()) {
  case WS_LITERAL: return 0;
  case WS_REFERENCE:
    if (value.type() == type || converts_pairs(value))
      return value.type() == type ? 0 : 0.5;
    return is_float(value.type()) && bit_size(value.type()) < 16 ? 2 : 1;
  case WS_SELECT: return widening_cost(target, value.operand(1), type);
  case WS_CONVERT: return widening_cost(target, value.operand(0), type) + (type == WS_F16 ? 0 : 2);
  default: break;
  }
  // Further operands are mostly the same for a block.
  const Expr first = value.operand(0);
  const bool is_free = value.opcode() == WS_MUL && converts_pairs(first) &&
                       unwidened(value.operand(1)).type() == WS_E8M0;
  return widening_cost(target, first, type) + (is_free ? 0 : type == WS_F16 ? 0.5 : 1);
}

} // namespace wavesmith
