#include "evaluator.hpp"

#include <numbers>

namespace wavesmith::frontend {

using formula::Kind;
using formula::Node;

/// A product, taken apart so that the zero rule can be applied to the whole of it.
struct Evaluator::Product {
  std::vector<Expr> scalars;
  std::vector<Expr> others;
};

/// What is left inside a sum once the factors that do not vary have gone outside.
struct Evaluator::Summand {
  Nodes factors;
  Nodes divisors; ///< that do not vary, and so can divide the finished sum
};

namespace {

bool varies(const Node& node, const Node& sum) {
  return std::ranges::any_of(formula::free_indices(node), [&](const std::string& index) {
    return formula::has(sum.summed, index);
  });
}

Expr function(Kind kind, Expr x) {
  const auto real = [&](double number) {
    return Graph(x.context()).literal(x.type(), {.real = number});
  };
  const auto one_plus_decay = [&] { return 1 + make_expr(WS_EXP, {make_expr(WS_NEG, {x})}); };
  switch (kind) {
  case Kind::Negate: return make_expr(WS_NEG, {x});
  case Kind::Abs: return make_expr(WS_ABS, {x});
  case Kind::Relu: return maximum(x, 0);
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

Expr Evaluator::read(const Node& access) {
  if (!known_.contains(access.name)) {
    const formula::Statement* statement = signature_.definition(access.name);
    known_.emplace(access.name, statement != nullptr ? value(statement->value) : load_(access));
  }
  return known_.at(access.name);
}

Expr Evaluator::value(const Node& node) {
  switch (node.kind) {
  case Kind::Literal: return convert(node.type, graph_.literal(WS_F64, {.real = node.literal}));
  case Kind::Scalar: return convert(node.type, graph_.find(node.name));
  case Kind::Access: return convert(node.type, read(node));
  case Kind::Multiply:
  case Kind::Sum: return product_value(node);
  default: break;
  }
  const Expr x = convert(node.type, value(node.operands[0]));
  if (node.operands.size() == 1)
    return function(node.kind, x);
  static const std::map<Kind, ws_opcode> opcodes{{Kind::Add, WS_ADD},
                                                 {Kind::Subtract, WS_SUB},
                                                 {Kind::Divide, WS_DIV},
                                                 {Kind::Min, WS_MIN},
                                                 {Kind::Max, WS_MAX}};
  return make_expr(opcodes.at(node.kind), {x, convert(node.type, value(node.operands[1]))});
}

Expr Evaluator::product_value(const Node& node) {
  Product product;
  add_factor(node, product);
  Expr result = convert(node.type, graph_.integer(1));
  for (const Expr factor : product.others)
    result = result * convert(node.type, factor);
  for (const Expr scalar : product.scalars)
    result = make_expr(WS_SCALE, {convert(node.type, scalar), result});
  // An infinite scalar must not undo the zero that an earlier one gave.
  for (size_t i = 1; i < product.scalars.size(); ++i)
    result = select(equal(convert(node.type, product.scalars[i - 1]), 0), result.like(0), result);
  return result;
}

void Evaluator::add_factor(const Node& node, Product& product) {
  switch (node.kind) {
  case Kind::Scalar: product.scalars.push_back(graph_.find(node.name)); break;
  case Kind::Sum: add_sum(node, product); break;
  case Kind::Negate:
    product.others.push_back(graph_.integer(-1));
    add_factor(node.operands[0], product);
    break;
  case Kind::Multiply:
    for (const Node& operand : node.operands)
      add_factor(operand, product);
    break;
  default: product.others.push_back(value(node));
  }
}

void Evaluator::add_sum(const Node& sum, Product& product) {
  Summand summand;
  take_apart(sum.operands[0], sum, summand, product);
  Expr total = contract_(sum, summand.factors);
  for (const Node* divisor : summand.divisors)
    total = convert(sum.type, total) / convert(sum.type, value(*divisor));
  product.others.push_back(total);
}

void Evaluator::take_apart(const Node& node, const Node& sum, Summand& summand, Product& product) {
  // Temporaries are written out here, so a few statements can multiply each other without end.
  constexpr size_t max_factors = 1000;
  if (summand.factors.size() > max_factors)
    signature_.refuse_at(sum, fmt::format("this sum has more than {} factors once its temporaries "
                                          "are written out",
                                          max_factors));
  // The zero rule does not reach through a quotient, so one with a scalar on top stays whole.
  const auto divides_all = [&] {
    return is_float(node.type) && !varies(node.operands[1], sum) &&
           formula::zero_guards(node.operands[0]).empty();
  };
  // Nor does it reach through a temporary. One that is a product is otherwise just its factors.
  const formula::Statement* named = signature_.definition(node.name);
  if (!varies(node, sum)) {
    add_factor(node, product);
  } else if (named != nullptr && is_float(named->value.type) == is_float(node.type) &&
             (named->value.kind == Kind::Multiply || named->value.kind == Kind::Access) &&
             formula::zero_guards(named->value).empty()) {
    take_apart(named->value, sum, summand, product);
  } else if (node.kind == Kind::Multiply || node.kind == Kind::Negate) {
    if (node.kind == Kind::Negate)
      product.others.push_back(graph_.integer(-1));
    for (const Node& operand : node.operands)
      take_apart(operand, sum, summand, product);
  } else if (node.kind == Kind::Divide && divides_all()) {
    take_apart(node.operands[0], sum, summand, product);
    summand.divisors.push_back(&node.operands[1]);
  } else {
    summand.factors.push_back(&node);
  }
}

} // namespace wavesmith::frontend
