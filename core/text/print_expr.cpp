#include "core/expr/opcodes.hpp"
#include "core/graph/store.hpp"
#include "core/text/expr_text.hpp"

#include <wavesmith/functions.hpp>

#include <cmath>

namespace wavesmith::core {

namespace {

constexpr int tightest = 11;

std::string print_real(ws_type type, double value) {
  if (!std::isfinite(value))
    return fmt::format("{}(\"{}\")", type_name(type), std::isnan(value) ? NAN : value);
  std::string digits = fmt::format("{}", static_cast<float>(value));
  if (type != WS_F32 || static_cast<float>(std::strtod(digits.c_str(), nullptr)) != value)
    digits = fmt::format("{}", value);
  if (digits.find_first_of(".e") == std::string::npos)
    digits += ".0";
  return type == WS_F64 ? digits : fmt::format("{}({})", type_name(type), digits);
}

std::string print_literal(const ws_expr_node& node) {
  if (is_float(node.type))
    return print_real(node.type, node.literal.real);
  if (node.type == WS_BOOL)
    return node.literal.integer != 0 ? "true" : "false";
  if (node.type == WS_I64)
    return std::to_string(node.literal.integer);
  return fmt::format("{}({})", type_name(node.type), node.literal.integer);
}

std::string print(Expr expr, int lowest_precedence);

std::string print_binary(Expr expr, int lowest_precedence) {
  const ws_opcode opcode = expr.opcode();
  std::string_view spelling = opcode_table[opcode].spelling;
  int precedence = opcode_table[opcode].precedence;
  int inner = precedence;
  if (expr.type() == WS_BOOL && (opcode == WS_AND || opcode == WS_OR)) {
    spelling = opcode == WS_AND ? "&&" : "||";
    inner = precedence = opcode == WS_AND ? logical_and_precedence : logical_or_precedence;
  } else if (opcode >= WS_SHL && opcode <= WS_XOR) {
    inner = tightest; // few readers remember how these bind
  }
  const std::string text = fmt::format("{} {} {}", print(expr.operand(0), inner), spelling,
                                       print(expr.operand(1), inner + 1));
  return precedence < lowest_precedence ? "(" + text + ")" : text;
}

std::string print_call(Expr call) {
  const auto [name, function] = function_of(call);
  const std::string second = call.operand(1) == call.operand(2) && function["arity"].integer() == 1
                                 ? ""
                                 : ", " + print(call.operand(2), 0);
  return fmt::format("{}({}{})", name, print(call.operand(1), 0), second);
}

std::string print(Expr expr, int lowest_precedence) {
  const ws_expr_node& node = expr.node();
  const OpcodeInfo& info = opcode_table[node.opcode];
  switch (node.opcode) {
  case WS_LITERAL: return print_literal(node);
  case WS_REFERENCE: return store_of(expr.context()).coordinates[node.coordinate].spelling;
  case WS_NEG:
  case WS_NOT: return std::string(info.spelling) + print(expr.operand(0), tightest);
  case WS_CALL: return print_call(expr);
  default: break;
  }
  if (info.precedence != 0)
    return print_binary(expr, lowest_precedence);
  std::string text(node.opcode == WS_CONVERT ? type_name(node.type) : info.spelling);
  for (size_t i = 0; i < node.arity; ++i)
    text += (i == 0 ? "(" : ", ") + print(expr.operand(i), 0);
  return text + ")";
}

} // namespace

std::string print_expr(Expr expr) { return print(expr, 0); }

} // namespace wavesmith::core
