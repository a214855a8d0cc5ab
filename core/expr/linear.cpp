#include "core/expr/linear.hpp"

#include "core/expr/expr.hpp"
#include "core/expr/range.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::core {

namespace {

int64_t times(int64_t a, int64_t b) { return apply_integer(WS_MUL, a, b); }

/// The d of `x / d` or `x % d` if it is a positive constant, else 0.
int64_t constant_divisor(Store& store, ws_expr expr, ws_opcode opcode) {
  const ws_expr_node& node = store.exprs[expr].node;
  if (node.opcode != opcode)
    return 0;
  const ws_expr_node& divisor = store.exprs[node.operands[1]].node;
  return divisor.opcode == WS_LITERAL ? std::max<int64_t>(divisor.literal.integer, 0) : 0;
}

ws_expr dividend(Store& store, ws_expr expr) { return store.exprs[expr].node.operands[0]; }

ws_expr raw(Store& store, ws_opcode opcode, ws_expr a, ws_expr b) {
  return store.exprs.apply(opcode, std::array{a, b});
}

/// A part of a sum in normal form. Simplifying each such part anew would take quadratic time.
ws_expr normal(Store& store, ws_opcode opcode, ws_expr a, ws_expr b) {
  const ws_expr made = raw(store, opcode, a, b);
  ExprData& data = store.exprs[made];
  data.simplified = made;
  data.simplified_in = store.coordinates.index_epoch();
  return made;
}

} // namespace

struct Linear::Split {
  Linear high;
  Linear low;
};

bool stands_before(Store& store, ws_expr a, ws_expr b) {
  const ws_time first = facts(store, a).time;
  const ws_time second = facts(store, b).time;
  return first != second ? first < second : store.exprs[a].hash < store.exprs[b].hash;
}

Linear& Linear::add_constant(int64_t value) {
  constant_ = apply_integer(WS_ADD, constant_, value);
  return *this;
}

Linear& Linear::add(ws_expr expr, int64_t factor) {
  const ws_expr_node& node = store_->exprs[expr].node;
  const auto [a, b, unused] = node.operands;
  switch (node.opcode) {
  case WS_LITERAL: return add_constant(times(node.literal.integer, factor));
  case WS_ADD: return add(a, factor).add(b, factor);
  case WS_SUB: return add(a, factor).add(b, times(factor, -1));
  case WS_NEG: return add(a, times(factor, -1));
  case WS_MUL:
    if (const ws_expr_node& right = store_->exprs[b].node; right.opcode == WS_LITERAL)
      return add(a, times(factor, right.literal.integer));
    break;
  default: break;
  }
  if (const ws_facts known = core::facts(*store_, expr); known.min == known.max)
    return add_constant(times(known.min, factor));

  auto term = std::ranges::find(terms_, expr.id, [](const Term& t) { return t.atom.id; });
  if (term == terms_.end())
    term = terms_.insert(term, {expr, 0});
  term->factor = apply_integer(WS_ADD, term->factor, factor);
  if (term->factor == 0)
    terms_.erase(term);
  return *this;
}

ws_facts Linear::facts() const {
  ws_facts sum = exactly(constant_);
  for (const Term& term : terms_)
    sum = sum_of(sum, product_of(core::facts(*store_, term.atom), exactly(term.factor)));
  return sum;
}

/// Turns one `x / d * d + x % d` back into `x`; the remainder may be known to be zero.
bool Linear::rejoin_one() {
  for (const auto [atom, factor] : terms_) {
    const int64_t divisor = constant_divisor(*store_, atom, WS_DIV);
    if (divisor == 0 || factor % divisor != 0)
      continue;
    const ws_expr whole = dividend(*store_, atom);
    const int64_t count = factor / divisor;
    if (core::facts(*store_, whole).multiple_of % divisor != 0) {
      const auto partner = std::ranges::find_if(terms_, [&](const Term& other) {
        return other.factor == count && constant_divisor(*store_, other.atom, WS_MOD) == divisor &&
               dividend(*store_, other.atom).id == whole.id;
      });
      if (partner == terms_.end())
        continue;
      terms_.erase(partner);
    }
    add(atom, times(factor, -1)).add(whole, count);
    return true;
  }
  return false;
}

ws_expr Linear::expr() const {
  Linear sum = *this;
  while (sum.rejoin_one()) {
  }
  std::ranges::sort(sum.terms_, [&](const Term& a, const Term& b) {
    return stands_before(*store_, a.atom, b.atom);
  });

  ExprPool& exprs = store_->exprs;
  ws_expr result{};
  const auto append = [&](ws_expr atom, int64_t factor) {
    const bool subtract = result.id != 0 && factor < 0;
    ws_expr term = exprs.integer(subtract ? times(factor, -1) : factor);
    if (atom.id != 0)
      term = factor == (subtract ? -1 : 1) ? atom : normal(*store_, WS_MUL, atom, term);
    result = result.id == 0 ? term : normal(*store_, subtract ? WS_SUB : WS_ADD, result, term);
  };
  for (const Term& term : sum.terms_)
    append(term.atom, term.factor);
  if (sum.constant_ != 0 || result.id == 0)
    append({}, sum.constant_);
  return result;
}

Linear::Split Linear::split(int64_t unit) const {
  Split parts{Linear(*store_), Linear(*store_)};
  for (const auto [atom, factor] : terms_) {
    if (factor % unit == 0)
      parts.high.terms_.push_back({atom, factor / unit});
    else
      parts.low.terms_.push_back({atom, factor});
  }
  parts.high.constant_ = floor_div(constant_, unit);
  parts.low.constant_ = floor_mod(constant_, unit);
  return parts;
}

int64_t Linear::digit_unit(int64_t divisor) const {
  int64_t best = 1;
  for (const Term& term : terms_) {
    const int64_t unit = std::gcd(term.factor % divisor, divisor);
    if (unit <= best)
      continue;
    if (const ws_facts low = split(unit).low.facts(); low.min >= 0 && low.max < unit)
      best = unit;
  }
  return best;
}

ws_expr Linear::quotient(int64_t divisor) const {
  auto [whole, rest] = split(divisor);
  const ws_facts range = rest.facts();
  if (floor_div(range.min, divisor) == floor_div(range.max, divisor))
    return whole.add_constant(floor_div(range.min, divisor)).expr();
  if (const int64_t unit = rest.digit_unit(divisor); unit > 1)
    return whole.add(rest.split(unit).high.quotient(divisor / unit), 1).expr();

  const ws_expr part = rest.expr();
  const int64_t inner = constant_divisor(*store_, part, WS_DIV);
  if (inner != 0 && saturating_mul(inner, divisor) != unbounded)
    return whole.add(Linear(*store_, dividend(*store_, part)).quotient(inner * divisor), 1).expr();
  return whole.add(raw(*store_, WS_DIV, part, store_->exprs.integer(divisor)), 1).expr();
}

ws_expr Linear::remainder(int64_t divisor) const {
  Linear rest = split(divisor).low;
  const auto spent = std::ranges::remove_if(rest.terms_, [&](const Term& term) {
    return product_of(core::facts(*store_, term.atom), exactly(term.factor)).multiple_of %
               divisor ==
           0;
  });
  rest.terms_.erase(spent.begin(), spent.end());
  const ws_facts range = rest.facts();
  if (floor_div(range.min, divisor) == floor_div(range.max, divisor))
    return rest.add_constant(times(floor_div(range.min, divisor), -divisor)).expr();
  if (const int64_t unit = rest.digit_unit(divisor); unit > 1) {
    auto [high, low] = rest.split(unit);
    return low.add(high.remainder(divisor / unit), unit).expr();
  }

  // An inner remainder by a multiple of the divisor changes nothing.
  const ws_expr part = rest.expr();
  if (const int64_t inner = constant_divisor(*store_, part, WS_MOD);
      inner != 0 && inner % divisor == 0)
    return Linear(*store_, dividend(*store_, part)).remainder(divisor);
  return raw(*store_, WS_MOD, part, store_->exprs.integer(divisor));
}

} // namespace wavesmith::core
