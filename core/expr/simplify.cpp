// The rules that apply as each node is built. None changes a value, not even a zero's sign.
#include "core/expr/expr.hpp"
#include "core/expr/linear.hpp"
#include "core/expr/opcodes.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/functions.hpp>

namespace wavesmith::core {

namespace {

/// Simplifies one well-typed node whose operands are already simple.
class Simplifier {
public:
  Simplifier(Store& store, ws_expr expr)
      : store_(store), expr_(expr), node_(store.exprs[expr].node), a_(node_.operands[0]),
        b_(node_.operands[1]) {}

  ws_expr run() {
    // Launchers and the scalar unit know no function of a plugin's.
    if (node_.opcode == WS_CALL)
      return facts(store_, expr_).time < WS_LANE ? expanded({&store_, expr_}).raw() : expr_;
    if (std::ranges::all_of(store_.exprs[expr_].operands(),
                            [&](ws_expr x) { return is_literal(x); }))
      return fold();
    if (node_.opcode == WS_CONVERT)
      return node(a_).type == node_.type ? a_ : expr_;
    if (node_.opcode == WS_SELECT)
      return select();
    if (node_.opcode == WS_LOOKUP && equals(node_.operands[2], 0))
      return store_.exprs.literal(node_.type, {});
    // No fact may decide an `in_range`: a later pass can take an index past its size.
    if (node_.opcode >= WS_LOOKUP)
      return expr_;
    switch (node(a_).type) {
    case WS_BOOL: return logic();
    case WS_I64: return is_comparison(node_.opcode) ? compare() : known_or(index());
    default: return data();
    }
  }

private:
  const ws_expr_node& node(ws_expr expr) { return store_.exprs[expr].node; }
  bool is_literal(ws_expr expr) { return node(expr).opcode == WS_LITERAL; }
  bool equals(ws_expr expr, int value) {
    const ws_expr_node& x = node(expr);
    return x.opcode == WS_LITERAL &&
           (is_float(x.type) ? x.literal.real == value : x.literal.integer == value);
  }
  Linear linear(ws_expr expr) { return {store_, expr}; }
  ws_facts difference() { return linear(a_).add(b_, -1).facts(); }

  ws_expr fold() {
    std::array<ws_scalar, 3> values{};
    for (size_t i = 0; i < node_.arity; ++i)
      values[i] = node(node_.operands[i]).literal;
    return store_.exprs.literal(node_.type,
                                apply_scalar(node_.opcode, node_.type, node(a_).type, values));
  }

  ws_expr known_or(ws_expr expr) {
    const ws_facts known = facts(store_, expr);
    return known.min == known.max ? store_.exprs.integer(known.min) : expr;
  }

  ws_expr select() {
    const ws_expr otherwise = node_.operands[2];
    if (is_literal(a_))
      return equals(a_, 1) ? b_ : otherwise;
    return b_.id == otherwise.id ? b_ : expr_;
  }

  ws_expr logic() {
    if (node_.opcode == WS_NOT)
      return node(a_).opcode == WS_NOT ? node(a_).operands[0] : expr_;
    if (node_.opcode == WS_XOR)
      return expr_;
    const int neutral = node_.opcode == WS_AND ? 1 : 0;
    if (equals(b_, neutral) || equals(a_, 1 - neutral) || a_.id == b_.id)
      return a_;
    return is_literal(a_) || is_literal(b_) ? b_ : expr_;
  }

  ws_expr data() {
    if (node_.opcode == WS_SCALE && is_literal(a_))
      return equals(a_, 0) ? store_.exprs.literal(node_.type, {}) : build(store_, WS_MUL, {a_, b_});
    if (node_.opcode == WS_MUL && (equals(a_, 1) || equals(b_, 1)))
      return equals(a_, 1) ? b_ : a_;
    return expr_;
  }

  ws_expr compare() {
    // How a condition comes back after being passed as a number.
    if (const ws_expr_node& left = node(a_);
        node_.opcode == WS_NE && equals(b_, 0) && left.opcode == WS_SELECT &&
        equals(left.operands[1], 1) && equals(left.operands[2], 0))
      return left.operands[0];
    const ws_facts gap = difference();
    const bool at_min = apply_integer(node_.opcode, gap.min, 0) != 0;
    const bool at_max = apply_integer(node_.opcode, gap.max, 0) != 0;
    const bool may_be_equal = gap.min < 0 && gap.max > 0;
    return at_min == at_max && !may_be_equal ? store_.exprs.boolean(at_min) : expr_;
  }

  ws_expr index() {
    const int64_t right = node_.arity > 1 && is_literal(b_) ? node(b_).literal.integer : -1;
    switch (node_.opcode) {
    case WS_NEG:
    case WS_ADD:
    case WS_SUB: return linear(expr_).expr();
    case WS_MUL:
    case WS_SCALE: return product();
    case WS_DIV: return right > 0 ? linear(a_).quotient(right) : expr_;
    case WS_MOD: return right > 0 ? linear(a_).remainder(right) : expr_;
    case WS_CEIL_DIV:
      return right > 0 && facts(store_, a_).multiple_of % right == 0 ? linear(a_).quotient(right)
                                                                     : expr_;
    case WS_SHL:
      return right >= 0 && right < 63 ? Linear(store_).add(a_, int64_t{1} << right).expr() : expr_;
    case WS_SHR: return right >= 0 && right < 63 ? linear(a_).quotient(int64_t{1} << right) : expr_;
    case WS_MIN:
    case WS_MAX: return extreme();
    case WS_OR:
    case WS_XOR: return bits();
    case WS_WITHIN: {
      const ws_facts known = facts(store_, a_);
      const bool implied =
          known.min >= right && known.max <= node(node_.operands[2]).literal.integer;
      return implied ? a_ : expr_;
    }
    default: return expr_;
    }
  }

  ws_expr bits() {
    for (const auto& [x, y] : {std::pair{a_, b_}, {b_, a_}}) {
      if (equals(y, 0))
        return x;
      // Applying a swizzle twice undoes it.
      const ws_expr_node& inner = node(x);
      for (size_t i = 0; node_.opcode == WS_XOR && inner.opcode == WS_XOR && i < 2; ++i)
        if (inner.operands[i].id == y.id)
          return inner.operands[1 - i];
    }
    return expr_;
  }

  ws_expr extreme() {
    const ws_facts gap = difference();
    if (gap.min < 0 && gap.max > 0)
      return expr_;
    return (gap.max <= 0) == (node_.opcode == WS_MIN) ? a_ : b_;
  }

  /// Constant factors move outside; sums are not multiplied out.
  ws_expr product() {
    int64_t factor = 1;
    boost::container::small_vector<ws_expr, 2> factors;
    for (const ws_expr operand : {a_, b_}) {
      const Linear sum = linear(operand);
      if (sum.terms().empty()) {
        factor = apply_integer(WS_MUL, factor, sum.constant());
      } else if (sum.terms().size() == 1 && sum.constant() == 0) {
        factor = apply_integer(WS_MUL, factor, sum.terms()[0].factor);
        factors.push_back(sum.terms()[0].atom);
      } else {
        factors.push_back(operand);
      }
    }
    if (factors.empty())
      return store_.exprs.integer(factor);
    if (factors.size() == 2) {
      if (stands_before(store_, factors[1], factors[0]))
        std::swap(factors[0], factors[1]);
      factors[0] = store_.exprs.apply(WS_MUL, {factors.data(), 2});
    }
    return Linear(store_).add(factors[0], factor).expr();
  }

  Store& store_;
  ws_expr expr_;
  const ws_expr_node& node_;
  ws_expr a_;
  ws_expr b_;
};

} // namespace

/// Remembers the answer: unrolled code asks the same questions many times.
ws_expr simplify_node(Store& store, ws_expr expr) {
  ExprData& data = store.exprs[expr];
  if (data.simplified_in != store.coordinates.index_epoch()) {
    data.simplified = Simplifier(store, expr).run();
    data.simplified_in = store.coordinates.index_epoch();
  }
  return data.simplified;
}

ws_expr build(Store& store, ws_opcode opcode, std::span<const ws_expr> operands) {
  return simplify_node(store, store.exprs.apply(opcode, operands));
}

ws_expr build_convert(Store& store, ws_type type, ws_expr operand) {
  return simplify_node(store, store.exprs.convert(type, operand));
}

} // namespace wavesmith::core
