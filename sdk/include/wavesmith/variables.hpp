// Computing a value once and keeping it in a register.
#pragma once

#include <wavesmith/rewire.hpp>

namespace wavesmith {

/// A register that can hold `value`, and keeps what is known about it.
inline Coord add_variable(const std::string& name, Expr value) {
  const ws_facts facts = value.facts();
  Fields attributes{{"type", type_name(value.type())},
                    {"time", time_names.at(std::max<ws_time>(facts.time, WS_WORKGROUP))}};
  if (value.type() == WS_I64) {
    if (facts.min > -INT64_MAX)
      attributes.emplace_back("min", facts.min);
    if (facts.max < INT64_MAX)
      attributes.emplace_back("max", facts.max);
    if (facts.multiple_of > 1)
      attributes.emplace_back("multiple_of", facts.multiple_of);
  }
  return Graph(value.context()).add_coordinate("Variable", name, attributes);
}

/// Computes `value` into a new Variable just before `anchor`.
inline Coord compute_before(Op anchor, const std::string& name, Expr value) {
  const Coord variable = add_variable(name, value);
  insert_before(anchor,
                anchor.region().add("Assign", {{"value", value}}).connect("result", variable));
  return variable;
}

} // namespace wavesmith
