// The functions that plugins add to formulas. The header's `functions` lists those in use, and
// call(N, x, y) stands for the one at position N. With one argument, y repeats x.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith {

/// The name that a WS_CALL refers to, and its entry in the header.
inline std::pair<std::string_view, Value> function_of(Expr call) {
  const auto entries = Graph(call.context()).root().get("functions").entries();
  const int64_t position = call.operand(0).constant().value_or(-1);
  if (position < 0 || position >= std::ssize(entries))
    fail("the header's `functions` has no entry {}", position);
  return entries[position];
}

/// What a WS_CALL computes, by its function's definition.
inline Expr expanded(Expr call) {
  const auto [name, function] = function_of(call);
  const Expr value = Graph(call.context())
                         .parse(std::string(function["definition"].string()),
                                {{"x", call.operand(1)}, {"y", call.operand(2)}});
  if (value.type() != call.type())
    fail("the definition of {} gives {}, not {}", name, type_name(value.type()),
         type_name(call.type()));
  return value;
}

/// Has the back end compute a function in f32 with one vector instruction, whose sources are the
/// arguments. Returns whether the formula calls that function.
inline bool use_instruction(Graph graph, std::string_view name, const std::string& opcode) {
  const Value known = graph.root().get("functions");
  if (!known[name])
    return false;
  Fields functions;
  for (const auto& [other, function] : known.entries()) {
    Fields fields;
    for (const auto& [key, value] : function.entries())
      if (other != name || key != "instruction")
        fields.emplace_back(key, value);
    if (other == name)
      fields.emplace_back("instruction", opcode);
    functions.emplace_back(other, fields);
  }
  graph.root().set("functions", functions);
  return true;
}

} // namespace wavesmith
