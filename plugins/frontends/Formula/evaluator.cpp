#include "evaluator.hpp"

#include <wavesmith/target.hpp>

#include <numbers>

namespace wavesmith::frontend {

using formula::Kind;
using formula::Node;

namespace {

/// Integers have no NaN to pass on.
Expr extreme(ws_opcode for_integers, ws_opcode for_floats, Expr a, Expr b) {
  return make_expr(is_float(a.type()) ? for_floats : for_integers, {a, b});
}

/// From `whole` on every float is a whole number, so adding that much rounds to the nearest one.
Expr rounded_down(Expr x) {
  const Expr whole = x.like(int64_t{1} << (x.type() == WS_F64 ? 52 : 23));
  const Expr size = make_expr(WS_ABS, {x});
  const Expr nearest = select(less(x, 0), (x - whole) + whole, (x + whole) - whole);
  return select(less(size, whole), select(less(x, nearest), nearest - 1, nearest), x);
}

Expr function(Kind kind, Expr a, Expr b) {
  switch (kind) {
  case Kind::Add: return a + b;
  case Kind::Subtract: return a - b;
  case Kind::Divide: return a / b;
  case Kind::FloorDivide: return is_float(a.type()) ? rounded_down(a / b) : a / b;
  case Kind::Min: return extreme(WS_MIN, WS_MIN_NAN, a, b);
  case Kind::Max: return extreme(WS_MAX, WS_MAX_NAN, a, b);
  case Kind::FMin: return minimum(a, b);
  case Kind::FMax: return maximum(a, b);
  default: fail("the formula holds an operator that the frontend does not know");
  }
}

Expr function(Kind kind, Expr x) {
  const auto real = [&](double number) {
    return Graph(x.context()).literal(x.type(), {.real = number});
  };
  const auto one_plus_decay = [&] { return 1 + make_expr(WS_EXP, {make_expr(WS_NEG, {x})}); };
  switch (kind) {
  case Kind::Negate: return make_expr(WS_NEG, {x});
  case Kind::Abs: return make_expr(WS_ABS, {x});
  case Kind::Relu: return function(Kind::Max, x, x.like(0));
  case Kind::Gelu:
    return real(0.5) * x * (1 + make_expr(WS_ERF, {x * real(std::numbers::sqrt2 / 2)}));
  case Kind::Silu: return x / one_plus_decay();
  case Kind::Sigmoid: return 1 / one_plus_decay();
  case Kind::Tanh: return make_expr(WS_TANH, {x});
  case Kind::Exp: return make_expr(WS_EXP, {x});
  case Kind::Sqrt: return make_expr(WS_SQRT, {x});
  default: fail("the formula holds a function that the frontend does not know");
  }
}

} // namespace

Expr Evaluator::read(const std::string& name) {
  if (find_named(signature_.scalars, name) != nullptr)
    return graph_.find(name);
  if (!known_.contains(name)) {
    const formula::Statement* statement = signature_.definition(name);
    known_.emplace(name, statement != nullptr ? value(statement->value)
                                              : load_(*find_named(signature_.tensors, name)));
  }
  return known_.at(name);
}

Expr Evaluator::value(const Node& node) {
  switch (node.kind) {
  case Kind::Literal: return convert(node.type, graph_.literal(WS_F64, {.real = node.literal}));
  case Kind::Scalar:
  case Kind::Access: return convert(node.type, read(node.name));
  case Kind::Multiply:
  case Kind::Sum: return with_zero_rule(node);
  default: return operation(node);
  }
}

Expr Evaluator::operation(const Node& node) {
  const Expr x = convert(node.type, value(node.operands[0]));
  return node.operands.size() == 1
             ? function(node.kind, x)
             : function(node.kind, x, convert(node.type, value(node.operands[1])));
}

Expr Evaluator::with_zero_rule(const Node& node) {
  Expr result = product(node);
  std::vector<Expr> guards;
  for (const std::string& name : formula::zero_guards(node))
    guards.push_back(convert(node.type, read(name)));
  // The last multiplication can do its own test.
  for (const size_t side : {0, 1})
    if (result.opcode() == WS_MUL && std::erase(guards, result.operand(side)) != 0)
      result = make_expr(WS_SCALE, {result.operand(side), result.operand(1 - side)});
  for (const Expr guard : guards)
    result = select(equal(guard, 0), result.like(0), result);
  return result;
}

Expr Evaluator::product(const Node& node) {
  const auto operand = [&](size_t i) { return convert(node.type, product(node.operands[i])); };
  switch (node.kind) {
  case Kind::Negate: return make_expr(WS_NEG, {operand(0)});
  case Kind::Multiply: {
    const Expr first = operand(0); // so that loads come in the formula's order
    return first * operand(1);
  }
  case Kind::Sum: return total(node);
  default: return value(node);
  }
}

Expr Evaluator::total(const Node& sum) {
  const Summand summand = take_apart(signature_, sum, Target(graph_).has_type(WS_F64));
  Expr result = convert(summand.type, contract_(sum, summand.factors));
  if (summand.is_negated)
    result = make_expr(WS_NEG, {result});
  // An empty sum is 0, whatever would have multiplied its terms.
  Expr has_terms = graph_.boolean(true);
  for (const std::string& index : sum.summed)
    has_terms = has_terms & less(0, graph_.find(index));
  for (const auto& [node, divides] : summand.constants) {
    Expr factor = convert(summand.type, convert(sum.type, value(*node)));
    if (factor.opcode() != WS_LITERAL)
      factor = select(has_terms, factor, factor.like(1));
    result = divides ? result / factor : result * factor;
  }
  return convert(sum.type, result);
}

} // namespace wavesmith::frontend
