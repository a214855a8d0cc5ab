// Solving a condition for one axis: `t <= q && q - t < w` holds from q - w + 1 up to q + 1.
#pragma once

#include <wavesmith/draft/dataflow.hpp>

namespace wavesmith {

/// The positions from all of `starts` on and below all of `ends`, if all `conditions` hold. None of
/// these depends on the axis.
struct Interval {
  std::vector<Expr> starts;
  std::vector<Expr> ends;
  std::vector<Expr> conditions;
};

/// Their union.
using Intervals = std::vector<Interval>;

/// Nothing if that would take too many.
inline std::optional<Intervals> intersection(const std::optional<Intervals>& some,
                                             const std::optional<Intervals>& others) {
  constexpr size_t most = 4;
  if (!some || !others || some->size() * others->size() > most)
    return std::nullopt;
  Intervals all;
  for (const Interval& a : *some)
    for (const Interval& b : *others)
      all.push_back(
          {joined(a.starts, b.starts), joined(a.ends, b.ends), joined(a.conditions, b.conditions)});
  return all;
}

class Solver {
public:
  using Result = std::optional<Intervals>;

  explicit Solver(Coord axis) : axis_(axis), roots_(references(follow_edges(axis))) {}

  /// Where the condition holds, or else where it fails. Nothing if that cannot be told.
  Result solve(Expr condition, bool holds = true) const {
    if (!varies(condition))
      return Intervals{
          {.conditions = conjuncts_of(holds ? condition : make_expr(WS_NOT, {condition}))}};
    if (condition.node().arity == 0)
      return std::nullopt;
    const ws_opcode opcode = condition.opcode();
    const Expr a = condition.operand(0);
    if (opcode == WS_NOT)
      return solve(a, !holds);
    if (condition.node().arity != 2)
      return std::nullopt;
    const Expr b = condition.operand(1);
    if (opcode == WS_AND || opcode == WS_OR)
      return (opcode == WS_AND) == holds ? intersection(solve(a, holds), solve(b, holds))
                                         : either(solve(a, holds), solve(b, holds));
    if (opcode == WS_NE && b.is(0) && a.opcode() == WS_SELECT && a.operand(1).is(1) &&
        a.operand(2).is(0))
      return solve(a.operand(0), holds);
    return a.type() == WS_I64 ? compare(opcode, a, b, holds) : std::nullopt;
  }

  bool varies(Expr expr) const {
    return std::ranges::any_of(references(expr), [&](Coord leaf) {
      return overlap(leaf.is("MacroTile") ? axes_of(leaf) : references(follow_edges(leaf)), roots_);
    });
  }

private:
  static Result either(Result some, const Result& others) {
    if (some && others)
      some->insert(some->end(), others->begin(), others->end());
    return others ? intersection(some, Intervals(1)) : std::nullopt;
  }

  /// Data may lie at the ends of i64, where one more step would wrap.
  static Expr tamed(Expr value) {
    constexpr int64_t far = int64_t{1} << 40;
    return maximum(minimum(value, far), -far);
  }

  Expr fixed_part(Expr sum) const {
    Expr fixed = sum.like(0);
    for (const Expr term : terms_of(sum))
      fixed = varies(term) ? fixed : fixed + term;
    return fixed;
  }

  Result compare(ws_opcode opcode, Expr a, Expr b, bool holds) const {
    const Expr moving = a - fixed_part(a) - (b - fixed_part(b));
    const Expr limit = tamed(fixed_part(b)) - tamed(fixed_part(a));
    const auto below = [&](int64_t gap) { return at_most(moving, limit - gap); };
    const auto above = [&](int64_t gap) { return at_most(0 - moving, 0 - limit - gap); };
    if (opcode == WS_LT || opcode == WS_LE)
      return holds ? below(opcode == WS_LT ? 1 : 0) : above(opcode == WS_LT ? 0 : 1);
    if (opcode != WS_EQ && opcode != WS_NE)
      return std::nullopt;
    return (opcode == WS_EQ) == holds ? intersection(below(0), above(0))
                                      : either(below(1), above(1));
  }

  Result at_most(Expr value, Expr limit) const {
    limit = limit - fixed_part(value);
    value = value - fixed_part(value);
    if (value.is(0))
      return Intervals{{.conditions = conjuncts_of(less_equal(0, limit))}};
    if (terms_of(value).size() != 1)
      return std::nullopt;
    int64_t factor = value.opcode() == WS_NEG ? -1 : 1;
    if (value.opcode() == WS_MUL)
      factor = value.operand(1).constant().value_or(1);
    const Expr part = factor == 1 ? value : value.operand(0);
    return factor > 0 ? part_at_most(part, limit / factor)
                      : part_at_least(part, 0 - limit / -factor);
  }

  static int64_t divisor_of(Expr part) {
    constexpr int64_t largest = 1 << 20;
    const int64_t divisor = part.opcode() == WS_DIV ? part.operand(1).constant().value_or(0) : 0;
    return divisor <= largest ? divisor : 0;
  }

  Result part_at_most(Expr part, Expr limit) const {
    if (part == axis_)
      return Intervals{{.ends = {limit + 1}}};
    if (const int64_t divisor = divisor_of(part); divisor > 0)
      return at_most(part.operand(0), tamed(limit) * divisor + (divisor - 1));
    if (part.opcode() == WS_ABS)
      return intersection(at_most(part.operand(0), limit), at_most(0 - part.operand(0), limit));
    return std::nullopt;
  }

  Result part_at_least(Expr part, Expr limit) const {
    if (part == axis_)
      return Intervals{{.starts = {limit}}};
    if (const int64_t divisor = divisor_of(part); divisor > 0)
      return at_most(0 - part.operand(0), 0 - tamed(limit) * divisor);
    return std::nullopt;
  }

  Coord axis_;
  std::vector<Coord> roots_;
};

/// Whether the condition holds anywhere along some axes, if that can be told without a search.
inline Expr holds_somewhere(Expr condition, const Axes& axes) {
  const Graph graph(condition.context());
  for (const Coord axis : axes) {
    const std::optional<Intervals> intervals = Solver(axis).solve(condition);
    if (!intervals)
      return {};
    condition = graph.boolean(false);
    for (const auto& [starts, ends, conditions] : *intervals) {
      Expr all = all_of(graph, conditions);
      for (const Expr start : joined(starts, {graph.integer(0)}))
        for (const Expr end : joined(ends, {axis.size()}))
          all = all & less(start, end);
      condition = condition | all;
    }
  }
  return condition;
}

} // namespace wavesmith
