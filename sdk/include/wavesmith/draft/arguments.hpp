// A kernel's arguments: launch-time values that the launcher computes and passes.
#pragma once

#include <wavesmith/draft/range.hpp>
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

/// A scalar of less than 32 bits is passed as an f32 or an i32.
inline Expr widened(Expr value) {
  if (value.type() == WS_BOOL || bit_size(value.type()) >= 32)
    return value;
  return convert(is_float(value.type()) ? WS_F32 : WS_I32, value);
}

/// The narrowest type in which the launcher can pass a value.
inline std::string_view passed_as(Expr value) {
  if (is_float(value.type()))
    return type_name(value.type());
  for (const Coord tensor : Graph(value.context()).coordinates("Tensor"))
    if (tensor.get("base").expr() == value)
      return "ptr";
  const Range range(value);
  if (range.fits_signed())
    return "i32";
  return range.fits_unsigned() ? "u32" : "i64";
}

/// The 32-bit registers that an argument passed as this type takes.
inline int64_t registers_for(std::string_view type) {
  return type == "ptr" || type == "i64" || type == "f64" ? 2 : 1;
}

/// The launcher computes every argument, even one whose branch is not taken and whose promises
/// therefore do not hold. So each `within` becomes a clamp, which keeps its range true.
inline Expr without_promises(Expr value) {
  std::vector<Expr> operands = value.operands();
  std::ranges::transform(operands, operands.begin(), without_promises);
  if (value.opcode() == WS_WITHIN)
    return minimum(maximum(operands[0], operands[1]), operands[2]);
  return rebuild(value, operands);
}

/// The argument of a kernel that stands for a value written in parameters. Empty if there is none.
inline Coord find_argument(Op kernel, Expr value) {
  for (const Coord argument : arguments_of(kernel))
    if (expand_arguments(argument.get("value").expr()) == value)
      return argument;
  return {};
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
