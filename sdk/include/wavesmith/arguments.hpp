// A kernel's arguments: launch-time values that the launcher computes and passes.
#pragma once

#include <wavesmith/rewire.hpp>

namespace wavesmith {

inline std::vector<Coord> arguments_of(Op kernel) {
  return coordinates_of(kernel.get("arguments"));
}

/// The expression with each Argument replaced by what it stands for, down to parameters.
inline Expr expand_arguments(Expr expr) {
  Substitution definitions;
  for (const Coord argument : of_kind(references(expr), "Argument"))
    definitions.emplace_back(argument, expand_arguments(argument.get("value").expr()));
  return definitions.empty() ? expr : substitute(expr, definitions);
}

/// The narrowest type in which the launcher can pass a value.
inline std::string_view passed_as(Expr value) {
  if (is_float(value.type()))
    return type_name(value.type());
  for (const Coord tensor : Graph(value.context()).coordinates("Tensor"))
    if (tensor.get("base").expr() == value)
      return "ptr";
  const ws_facts facts = value.facts();
  if (facts.min >= INT32_MIN && facts.max <= INT32_MAX)
    return "i32";
  return facts.min >= 0 && facts.max <= UINT32_MAX ? "u32" : "i64";
}

/// Appends an argument to a kernel's list. It is named after the parameters in its value.
inline Coord add_argument(Op kernel, Expr value) {
  std::string name = value.opcode() == WS_REFERENCE ? "arg" : "from";
  for (const Coord parameter : references(value))
    for (const char letter : "_" + parameter.name())
      if (letter != ')' && letter != ' ')
        name += letter == '(' || letter == ',' ? '_' : letter;
  const Coord argument =
      Graph(kernel.context())
          .add_coordinate("Argument", name, {{"type", passed_as(value)}, {"value", value}});
  std::vector<Coord> arguments = arguments_of(kernel);
  arguments.push_back(argument);
  kernel.set("arguments", arguments);
  return argument;
}

} // namespace wavesmith
