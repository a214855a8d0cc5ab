#include "functions.hpp"

#include <wavesmith/draft/formula/typing.hpp>
#include <wavesmith/functions.hpp>

#include <numbers>

namespace wavesmith::frontend {

using formula::Kind;

namespace {

Expr of(ws_opcode opcode, Expr x) { return make_expr(opcode, {x}); }

/// Passes move terms from side to side, taking indices never to overflow. So beside an index, what
/// may be any i64 is clamped, which changes no comparison.
Expr comparable(Expr side, Expr other) {
  constexpr int64_t far = int64_t{1} << 60;
  const auto is_near = [](Expr x) { return x.facts().min > -far / 2 && x.facts().max < far / 2; };
  if (side.type() != WS_I64 || is_near(side) || !is_near(other))
    return side;
  Expr wild = side.like(0);
  for (const Expr term : terms_of(side))
    wild = is_near(term) ? wild : wild + term;
  return side - wild + maximum(minimum(wild, far), -far);
}

/// Integers have no NaN to pass on.
Expr extreme(ws_opcode for_integers, ws_opcode for_floats, Expr a, Expr b) {
  return make_expr(is_float(a.type()) ? for_floats : for_integers, {a, b});
}

Expr whole(ws_opcode rounding, Expr x) { return is_float(x.type()) ? of(rounding, x) : x; }

Expr power(Expr x, int exponent) {
  if (exponent == 0)
    return x.like(1);
  const Expr half = power(x, exponent / 2);
  return exponent % 2 == 0 ? half * half : half * half * x;
}

Expr binary(Kind kind, Expr a, Expr b) {
  switch (kind) {
  case Kind::Add: return a + b;
  case Kind::Subtract: return a - b;
  case Kind::Multiply: return a * b;
  case Kind::Divide: return a / b;
  case Kind::FloorDivide: return whole(WS_FLOOR, a / b);
  case Kind::Modulo: return is_float(a.type()) ? a - b * of(WS_FLOOR, a / b) : a % b;
  case Kind::Power: return make_expr(WS_POW, {a, b});
  case Kind::Min: return extreme(WS_MIN, WS_MIN_NAN, a, b);
  case Kind::Max: return extreme(WS_MAX, WS_MAX_NAN, a, b);
  case Kind::FMin: return minimum(a, b);
  case Kind::FMax: return maximum(a, b);
  case Kind::Less: return less(comparable(a, b), comparable(b, a));
  case Kind::LessEqual: return less_equal(comparable(a, b), comparable(b, a));
  case Kind::Equal: return equal(a, b);
  case Kind::NotEqual: return not_equal(a, b);
  case Kind::And: return a & b;
  case Kind::Or: return a | b;
  default: fail("the formula holds an operator that the frontend does not know");
  }
}

Expr unary(Kind kind, Expr x) {
  const auto real = [&](double number) {
    return Graph(x.context()).literal(x.type(), {.real = number});
  };
  switch (kind) {
  case Kind::Negate: return of(WS_NEG, x);
  case Kind::Not: return of(WS_NOT, x);
  case Kind::Abs: return of(WS_ABS, x);
  case Kind::Relu: return binary(Kind::Max, x, x.like(0));
  case Kind::Floor: return whole(WS_FLOOR, x);
  case Kind::Round: return whole(WS_ROUND, x);
  case Kind::Gelu: {
    const Expr half = real(0.5) * x;
    return half + half * of(WS_ERF, x * real(std::numbers::sqrt2 / 2));
  }
  case Kind::Silu: return x / (1 + of(WS_EXP, of(WS_NEG, x)));
  case Kind::Sigmoid: return 1 / (1 + of(WS_EXP, of(WS_NEG, x)));
  case Kind::Tanh: return of(WS_TANH, x);
  case Kind::Erf: return of(WS_ERF, x);
  case Kind::Exp: return of(WS_EXP, x);
  case Kind::Exp2: return of(WS_EXP2, x);
  case Kind::Log: return of(WS_LOG, x);
  case Kind::Log2: return of(WS_LOG2, x);
  case Kind::Sin: return of(WS_SIN, x);
  case Kind::Cos: return of(WS_COS, x);
  case Kind::Rsqrt: return of(WS_RSQRT, x);
  case Kind::Sqrt: return of(WS_SQRT, x);
  default: fail("the formula holds a function that the frontend does not know");
  }
}

} // namespace

Expr as_type(ws_type type, Expr value) {
  if (value.type() == type)
    return value;
  if (type == WS_BOOL)
    return value.opcode() == WS_SELECT && value.operand(1).is(1) && value.operand(2).is(0)
               ? value.operand(0)
               : not_equal(value, 0);
  // The way through i32 changes no value, and would hide how narrow it is.
  if (value.opcode() == WS_CONVERT && value.type() == WS_I32 &&
      !is_float(value.operand(0).type()) && bit_size(value.operand(0).type()) <= 8)
    return convert(type, value.operand(0));
  if (value.type() != WS_BOOL)
    return convert(type, value);
  const Expr zero = Graph(value.context()).literal(type, {});
  return select(value, zero.like(1), zero);
}

Expr applied(const formula::Node& node, const std::vector<Expr>& operands) {
  if (node.kind == Kind::Cast)
    return convert(node.type, convert(node.cast, operands[0]));
  if (node.kind == Kind::Where)
    return select(operands[0], operands[1], operands[2]);
  if (node.kind == Kind::Power)
    if (const std::optional<int> exponent = formula::whole_exponent(node))
      return power(operands[0], *exponent);
  return operands.size() == 1 ? unary(node.kind, operands[0])
                              : binary(node.kind, operands[0], operands[1]);
}

Expr called(const formula::Formula& formula, const formula::Node& node,
            const std::vector<Expr>& operands) {
  const auto position = static_cast<int64_t>(position_of(formula.functions, node.function));
  try {
    const Graph graph(operands[0].context());
    const Expr call = make_expr(WS_CALL, {graph.integer(position), operands[0], operands.back()});
    if (call.opcode() == WS_CALL)
      expanded(call); // so that a wrong definition shows here, and not in some later pass
    return call;
  } catch (const Error& error) {
    formula.refuse_at(node,
                      fmt::format("{}'s definition of {} is wrong: {}",
                                  formula.functions[position].plugin, node.function, error.what()));
  }
}

} // namespace wavesmith::frontend
