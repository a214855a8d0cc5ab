// Expressions: immutable, typed, and simplified as they are built.
#pragma once

#include <wavesmith/handle.hpp>
#include <wavesmith/types.hpp>

#include <span>
#include <utility>

namespace wavesmith {

/// `==` says whether two expressions are the same one; equal() builds a comparison.
class Expr : public Handle<ws_expr> {
public:
  using Handle::Handle;

  const ws_expr_node& node() const { return *call<&ws_api::expr_node>(); }
  ws_opcode opcode() const { return node().opcode; }
  ws_type type() const { return node().type; }
  Expr operand(size_t index) const { return {context(), node().operands[index]}; }
  std::vector<Expr> operands() const {
    const ws_expr_node& self = node();
    return detail::wrap<Expr>(context(), ws_exprs{self.operands, self.arity});
  }
  ws_facts facts() const { return call<&ws_api::expr_facts>(); }
  ws_time time() const { return facts().time; }
  std::string text() const { return call<&ws_api::expr_text>(); }

  /// The value of an integer or bool literal.
  std::optional<int64_t> constant() const {
    const ws_expr_node& self = node();
    if (self.opcode != WS_LITERAL || is_float(self.type))
      return std::nullopt;
    return self.literal.integer;
  }
  bool is(int64_t value) const { return constant() == value; }
  bool is_multiple_of(int64_t divisor) const { return facts().multiple_of % divisor == 0; }

  /// A literal of this expression's type.
  Expr like(int64_t value) const {
    const ws_type own = type();
    const ws_scalar scalar =
        is_float(own) ? ws_scalar{.real = static_cast<double>(value)} : ws_scalar{.integer = value};
    return {context(), detail::call<&ws_api::expr_literal>(context(), own, scalar)};
  }
};

inline Expr make_expr(ws_opcode opcode, std::span<const Expr> operands) {
  std::array<ws_expr, 3> raw{};
  for (size_t i = 0; i < operands.size(); ++i)
    raw.at(i) = operands[i].raw();
  ws_context* context = operands.front().context();
  return {context, detail::call<&ws_api::expr_apply>(context, opcode,
                                                     ws_exprs{raw.data(), operands.size()})};
}

inline Expr make_expr(ws_opcode opcode, std::initializer_list<Expr> operands) {
  return make_expr(opcode, std::span(operands.begin(), operands.size()));
}

inline Expr convert(ws_type type, Expr value) {
  return {value.context(), detail::call<&ws_api::expr_convert>(value.context(), type, value.raw())};
}

/// The same operation as `model`, on other operands.
inline Expr rebuild(Expr model, std::span<const Expr> operands) {
  if (operands.empty())
    return model;
  return model.opcode() == WS_CONVERT ? convert(model.type(), operands[0])
                                      : make_expr(model.opcode(), operands);
}

#define WAVESMITH_BINARY(name, opcode)                                                             \
  inline Expr name(Expr a, Expr b) { return make_expr(opcode, {a, b}); }                           \
  inline Expr name(Expr a, int64_t b) { return make_expr(opcode, {a, a.like(b)}); }                \
  inline Expr name(int64_t a, Expr b) { return make_expr(opcode, {b.like(a), b}); }
WAVESMITH_BINARY(operator+, WS_ADD)
WAVESMITH_BINARY(operator-, WS_SUB)
WAVESMITH_BINARY(operator*, WS_MUL)
WAVESMITH_BINARY(operator/, WS_DIV)
WAVESMITH_BINARY(operator%, WS_MOD)
WAVESMITH_BINARY(operator&, WS_AND)
WAVESMITH_BINARY(operator|, WS_OR)
WAVESMITH_BINARY(operator^, WS_XOR)
WAVESMITH_BINARY(operator<<, WS_SHL)
WAVESMITH_BINARY(operator>>, WS_SHR)
WAVESMITH_BINARY(ceil_div, WS_CEIL_DIV)
WAVESMITH_BINARY(minimum, WS_MIN)
WAVESMITH_BINARY(maximum, WS_MAX)
WAVESMITH_BINARY(less, WS_LT)
WAVESMITH_BINARY(less_equal, WS_LE)
WAVESMITH_BINARY(equal, WS_EQ)
WAVESMITH_BINARY(not_equal, WS_NE)
#undef WAVESMITH_BINARY

inline Expr select(Expr condition, Expr yes, Expr no) {
  return make_expr(WS_SELECT, {condition, yes, no});
}

/// `value`, with the promise that it lies in [min, max] wherever it matters.
inline Expr within(Expr value, int64_t min, int64_t max) {
  return make_expr(WS_WITHIN, {value, value.like(min), value.like(max)});
}

using Substitution = std::vector<std::pair<Expr, Expr>>;

/// Makes all the replacements at once, and simplifies.
inline Expr substitute(Expr expr, const Substitution& replacements) {
  const size_t count = replacements.size();
  std::vector<ws_expr> both(2 * count);
  for (size_t i = 0; i < count; ++i) {
    both[i] = replacements[i].first.raw();
    both[count + i] = replacements[i].second.raw();
  }
  return {expr.context(), detail::call<&ws_api::expr_substitute>(
                              expr.context(), expr.raw(), ws_exprs{both.data(), count},
                              ws_exprs{both.data() + count, count})};
}

namespace detail {

inline void add_terms(Expr sum, std::vector<Expr>& terms) {
  const ws_expr_node& node = sum.node();
  if (node.opcode != WS_ADD && node.opcode != WS_SUB)
    return terms.push_back(sum);
  add_terms({sum.context(), node.operands[0]}, terms);
  const size_t first_added = terms.size();
  add_terms({sum.context(), node.operands[1]}, terms);
  for (size_t i = first_added; node.opcode == WS_SUB && i < terms.size(); ++i)
    terms[i] = terms[i] * -1;
}

} // namespace detail

/// The terms whose sum is an i64 expression.
inline std::vector<Expr> terms_of(Expr sum) {
  constexpr size_t usual_count = 8;
  std::vector<Expr> terms;
  terms.reserve(usual_count);
  detail::add_terms(sum, terms);
  return terms;
}

} // namespace wavesmith
