#include "host/reference/term.hpp"

#include "host/reference/choices.hpp"
#include "host/reference/with_type.hpp"

#include <numeric>
#include <utility>

namespace wavesmith::host {
namespace {

using formula::Kind;
using Doubts = std::bitset<Chunk::capacity>;

constexpr int64_t nowhere = -1;

/// The place of each element of a run, by the axes that are not computed.
void follow_axes(const Array& array, const Cursor& cursor, size_t index, int64_t count,
                 Integers& positions) {
  int64_t base = 0;
  Axis along{index, 1, 0};
  int64_t first = 0;
  for (const Axis& axis : array.axes) {
    base += cursor[axis.index] / axis.divisor * axis.stride;
    if (axis.index == index) {
      along = axis;
      first = cursor[index] % axis.divisor;
    }
  }
  if (along.divisor == 1) {
    for (int64_t i = 0; i < count; ++i)
      positions[i] = base + i * along.stride;
    return;
  }
  for (int64_t i = 0; i < count; base += along.stride, first = 0)
    for (const int64_t end = std::min(count, i + along.divisor - first); i < end; ++i)
      positions[i] = base;
}

// These are kept apart, so that each level of a deep term takes only the stack that it needs.

/// Moves `positions` along one computed axis. Returns where the subscript is in doubt.
[[gnu::noinline]] Doubts locate(const Term& subscript, Dimension axis, const Cursor& cursor,
                                size_t index, Regime regime, int64_t count, Integers& positions) {
  Chunk values;
  values.count = count;
  subscript.evaluate(cursor, index, regime, values);
  Doubts doubts;
  for (int64_t i = 0; i < count; ++i) {
    const bool is_inside = values.value[i] >= 0 && values.value[i] < static_cast<double>(axis.size);
    doubts[i] = values.error[i] != 0;
    positions[i] = positions[i] != nowhere && is_inside
                       ? positions[i] + static_cast<int64_t>(values.value[i]) * axis.stride
                       : nowhere;
  }
  return doubts;
}

[[gnu::noinline]] void load(const Term& term, const Cursor& cursor, size_t index, Regime regime,
                            Chunk& chunk) {
  const Array& array = term.array;
  Integers positions;
  follow_axes(array, cursor, index, chunk.count, positions);
  Doubts doubts;
  for (size_t i = 0; i < array.computed.size(); ++i)
    doubts |=
        locate(term.operands[i], array.computed[i], cursor, index, regime, chunk.count, positions);
  with_type(array.type, [&](auto type) {
    for (int64_t i = 0; i < chunk.count; ++i)
      chunk.value[i] = positions[i] == nowhere ? 0 : read_element(type, array.values, positions[i]);
  });
  for (int64_t i = 0; i < chunk.count; ++i) {
    const double size = std::fabs(chunk.value[i]);
    chunk.error[i] = array.errors != nullptr && positions[i] != nowhere ? array.errors[positions[i]]
                     : size < array.flushed_below                       ? size
                                                                        : 0;
  }
  for (int64_t i = 0; doubts.any() && i < chunk.count; ++i)
    chunk.error[i] = doubts[i] ? INFINITY : chunk.error[i];
}

[[gnu::noinline]] void evaluate_integers(const Term& term, const Cursor& cursor, size_t index,
                                         Chunk& chunk) {
  Integers values;
  term.evaluate(cursor, index, chunk.count, values);
  std::copy_n(values.begin(), chunk.count, chunk.value.begin());
  std::fill_n(chunk.error.begin(), chunk.count, 0);
}

[[gnu::noinline]] void finish_where(const Term& term, const Cursor& cursor, size_t index,
                                    Regime regime, Chunk& condition) {
  std::array<Chunk, 2> arms;
  for (size_t i = 0; i < arms.size(); ++i) {
    arms[i].count = condition.count;
    term.operands[i + 1].evaluate(cursor, index, regime, arms[i]);
  }
  choose(condition, arms[0], arms[1]);
}

[[gnu::noinline]] void finish_binary(const Term& term, const Cursor& cursor, size_t index,
                                     Regime regime, Chunk& first) {
  Chunk second;
  second.count = first.count;
  term.operands[1].evaluate(cursor, index, regime, second);
  apply_operation(term, regime, first, second);
}

[[gnu::noinline]] void finish_integers(const Term& term, const Cursor& cursor, size_t index,
                                       int64_t count, Integers& first) {
  std::array<Integers, 2> others;
  for (size_t i = 1; i < term.operands.size(); ++i)
    term.operands[i].evaluate(cursor, index, count, others[i - 1]);
  if (term.kind != Kind::Where)
    return apply_to_i64(term.kind, count, first, term.operands.size() == 1 ? first : others[0]);
  for (int64_t i = 0; i < count; ++i)
    first[i] = others[first[i] != 0 ? 0 : 1][i];
}

} // namespace

Array Array::make(double elements) {
  Array array{.storage = Pages(elements * 2 * sizeof(double), Pages::Use::Dense)};
  array.values = array.own_values();
  array.errors = array.own_errors();
  return array;
}

Array Array::over(const Space& space) {
  Array array = make(static_cast<double>(space.count()));
  array.axes = space.axes(1);
  return array;
}

Term Term::constant(double value, ws_type type) {
  Term term{{Kind::Literal, type}};
  term.literal = value;
  term.is_of_indices = type == WS_I64;
  return term;
}

Term Term::of_index(size_t index) {
  Term term{{Kind::Index, WS_I64}};
  term.own_index = index;
  term.is_of_indices = true;
  term.followed = term.used.set(index);
  return term;
}

Term Term::access(Array array, ws_type type, std::vector<Term> subscripts) {
  Term term = apply({Kind::Access, type}, std::move(subscripts));
  for (const Axis& axis : array.axes) {
    term.used.set(axis.index);
    if (axis.divisor == 1)
      term.followed.set(axis.index);
  }
  term.array = std::move(array);
  return term;
}

Term Term::apply(const Operation& operation, std::vector<Term> operands) {
  Term term{operation};
  term.is_of_indices = term.type == WS_I64 && term.kind != Kind::Access &&
                       term.kind != Kind::Cast &&
                       std::ranges::all_of(operands, &Term::is_of_indices);
  const bool makes_blocks =
      term.is_of_indices && (term.kind == Kind::Divide || term.kind == Kind::FloorDivide);
  for (const Term& operand : operands) {
    term.used |= operand.used;
    term.followed |= makes_blocks ? IndexSet() : operand.followed;
  }
  term.operands = std::move(operands);
  return term;
}

void Term::evaluate(const Cursor& cursor, size_t index, Regime regime, Chunk& chunk) const {
  if (kind == Kind::Literal)
    return chunk.fill(literal, 0);
  const int64_t count = chunk.count;
  chunk.count = used[index] ? count : std::min<int64_t>(count, 1);
  if (is_of_indices) {
    evaluate_integers(*this, cursor, index, chunk);
  } else if (kind == Kind::Access) {
    load(*this, cursor, index, regime, chunk);
  } else {
    operands[0].evaluate(cursor, index, regime, chunk);
    if (operands.size() == 1)
      apply_operation(*this, regime, chunk, chunk);
    else
      (kind == Kind::Where ? finish_where : finish_binary)(*this, cursor, index, regime, chunk);
  }
  if (std::exchange(chunk.count, count) != count)
    chunk.fill(chunk.value[0], chunk.error[0]);
}

void Term::evaluate(const Cursor& cursor, size_t index, int64_t count, Integers& values) const {
  const int64_t distinct = used[index] ? count : 1;
  if (kind == Kind::Literal) {
    values[0] = static_cast<int64_t>(literal);
  } else if (kind == Kind::Index) {
    std::iota(values.begin(), values.begin() + distinct, cursor[own_index]);
  } else {
    operands[0].evaluate(cursor, index, distinct, values);
    finish_integers(*this, cursor, index, distinct, values);
  }
  std::fill_n(values.begin() + distinct, count - distinct, int64_t{values[0]});
}

} // namespace wavesmith::host
