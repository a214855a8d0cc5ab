#include "function.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <fmt/format.h>

#include <cmath>

namespace launcher {
namespace {

using namespace wavesmith;

std::string real_literal(double value) {
  return fmt::format("ws2_real({:#x}ULL /* {} */)", std::bit_cast<uint64_t>(value), value);
}

std::string integer_literal(int64_t value) {
  if (value == INT64_MIN)
    return "(-9223372036854775807LL - 1)";
  return value < 0 ? fmt::format("({}LL)", value) : fmt::format("{}LL", value);
}

// {0} and {1} stand for the operands. The functions are those of planning.h.in.

const char* shared_form(ws_opcode opcode) {
  switch (opcode) {
  case WS_LT: return "{0} < {1}";
  case WS_LE: return "{0} <= {1}";
  case WS_EQ: return "{0} == {1}";
  case WS_NE: return "{0} != {1}";
  default: fail("the launcher cannot compute opcode {}", opcode);
  }
}

const char* integer_form(ws_opcode opcode) {
  switch (opcode) {
  case WS_NEG: return "ws2_sub(0, {0})";
  case WS_NOT: return "!{0}";
  case WS_ABS: return "{0} < 0 ? ws2_sub(0, {0}) : {0}";
  case WS_BIT_WIDTH: return "ws2_bit_width({0})";
  case WS_ADD: return "ws2_add({0}, {1})";
  case WS_SUB: return "ws2_sub({0}, {1})";
  case WS_MUL:
  case WS_SCALE: return "ws2_mul({0}, {1})";
  case WS_DIV: return "ws2_div({0}, {1})";
  case WS_MOD: return "ws2_mod({0}, {1})";
  case WS_CEIL_DIV: return "ws2_div({0}, {1}) + (ws2_mod({0}, {1}) != 0)";
  case WS_MUL_HIGH: return "(int64_t)((uint64_t)(uint32_t){0} * (uint32_t){1} >> 32)";
  case WS_MIN: return "{0} < {1} ? {0} : {1}";
  case WS_MAX: return "{0} < {1} ? {1} : {0}";
  case WS_SHL: return "(int64_t)((uint64_t){0} << ({1} & 63))";
  case WS_SHR: return "{0} >> ({1} & 63)";
  case WS_AND: return "{0} & {1}";
  case WS_OR: return "{0} | {1}";
  case WS_XOR: return "{0} ^ {1}";
  default: return shared_form(opcode);
  }
}

const char* real_form(ws_opcode opcode) {
  switch (opcode) {
  case WS_NEG: return "-{0}";
  case WS_ABS: return "fabs({0})";
  case WS_SQRT: return "sqrt({0})";
  case WS_EXP: return "exp({0})";
  case WS_TANH: return "tanh({0})";
  case WS_ERF: return "erf({0})";
  case WS_FLOOR: return "floor({0})";
  case WS_ROUND: return "nearbyint({0})";
  case WS_LOG: return "log({0})";
  case WS_LOG2: return "log2({0})";
  case WS_EXP2: return "exp2({0})";
  case WS_SIN: return "sin({0})";
  case WS_COS: return "cos({0})";
  case WS_POW: return "pow({0}, {1})";
  case WS_RSQRT: return "1 / sqrt({0})";
  case WS_QUICK_RCP: return "ws3_flush(1 / ws3_flush({0}))";
  case WS_QUICK_RSQRT: return "1 / sqrt(ws3_flush({0}))";
  case WS_QUICK_EXP2: return "ws3_flush(exp2({0}))";
  case WS_ADD: return "{0} + {1}";
  case WS_SUB: return "{0} - {1}";
  case WS_MUL: return "{0} * {1}";
  case WS_SCALE: return "{0} == 0 ? 0 : {0} * {1}";
  case WS_DIV: return "{0} / {1}";
  case WS_MIN: return "ws2_min({0}, {1})";
  case WS_MAX: return "ws2_max({0}, {1})";
  case WS_MIN_NAN: return "ws2_min_nan({0}, {1})";
  case WS_MAX_NAN: return "ws2_max_nan({0}, {1})";
  default: return shared_form(opcode);
  }
}

std::string to_small(ws_type type, const std::string& value) {
  const detail::SmallFloat format = small_float(type);
  return fmt::format("ws2_to_small({}, {}, {}, {}, {}, {}, {:d})", value, format.fraction_bits,
                     1 - format.bias, real_literal(largest_finite(type)),
                     real_literal(round_to(type, INFINITY)), real_literal(round_to(type, NAN)),
                     format.has_negative_zero());
}

/// A double, rounded as a store of that type would round it.
std::string rounded(ws_type type, const std::string& value) {
  switch (type) {
  case WS_BOOL: return fmt::format("({}) != 0", value);
  case WS_I64:
    return fmt::format("ws2_to_integer({}, -9223372036854775808.0, 9223372036854775808.0)", value);
  case WS_I32: return fmt::format("ws2_to_integer({}, -2147483648.0, 2147483647.0)", value);
  case WS_F64: return value;
  case WS_F32: return fmt::format("(double)(float)({})", value);
  case WS_E8M0: return fmt::format("ws2_to_e8m0({})", value);
  default:
    return is_float(type) ? to_small(type, value)
                          : fmt::format("ws2_to_integer({}, {}, {})", value, least_integer(type),
                                        largest_integer(type));
  }
}

std::string converted(ws_type to, ws_type from, const std::string& value) {
  if (is_float(from))
    return rounded(to, value);
  if (to == WS_I64)
    return value;
  return rounded(to, "(double)" + value);
}

} // namespace

std::string Function::value(Expr expr) {
  const ws_expr_node& node = expr.node();
  if (node.opcode == WS_LITERAL)
    return is_float(node.type) ? real_literal(node.literal.real)
                               : integer_literal(node.literal.integer);
  if (node.opcode == WS_WITHIN)
    return value(expr.operand(0));
  if (const auto known = locals_.find(expr.raw().id); known != locals_.end())
    return known->second;
  const std::string computed = compute(expr);
  const std::string name = fmt::format("v{}", locals_.size());
  // Volatile keeps the program's compiler from fusing a product into a sum.
  line("const {} {} = {};", is_float(expr.type()) ? "volatile double" : "int64_t", name, computed);
  return locals_[expr.raw().id] = name;
}

std::string Function::parameter(const std::string& name) const {
  if (const auto known = defined_.find(name); known != defined_.end())
    return known->second;
  const auto field = fields_.find(name);
  if (field == fields_.end())
    refuse("a launch depends on {}, which the formula does not have", name);
  return "args->" + field->second;
}

std::string Function::escaped(std::string_view text) {
  std::string result;
  for (const unsigned char c : text)
    if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '?')
      result += fmt::format("\\{:03o}", c);
    else
      result += static_cast<char>(c);
  return result;
}

std::string Function::compute(Expr expr) {
  const ws_type type = expr.type();
  const ws_opcode opcode = expr.opcode();
  if (opcode == WS_REFERENCE) {
    const std::string read = parameter(coordinate_of(expr).name());
    return is_float(type) ? rounded(type, "(double)" + read) : "(int64_t)" + read;
  }
  std::array<std::string, 3> operands;
  for (size_t i = 0; i < expr.node().arity; ++i)
    operands.at(i) = value(expr.operand(i));
  const auto& [a, b, c] = operands;
  const ws_type operand_type = expr.operand(0).type();
  if (opcode == WS_CONVERT)
    return converted(type, operand_type, a);
  if (opcode == WS_SELECT)
    return fmt::format("{} ? {} : {}", a, b, c);
  if (opcode == WS_FMA && type == WS_F64)
    return fmt::format("fma({}, {}, {})", a, b, c);
  if (opcode == WS_FMA)
    return fmt::format("(double)fmaf((float){}, (float){}, (float){})", a, b, c);
  if (is_float(operand_type)) {
    const std::string result = fmt::format(fmt::runtime(real_form(opcode)), a, b);
    return type == WS_BOOL ? result : rounded(type, result);
  }
  const std::string result = fmt::format(fmt::runtime(integer_form(opcode)), a, b);
  return type == WS_I32 ? fmt::format("(int32_t)({})", result) : result;
}

} // namespace launcher
