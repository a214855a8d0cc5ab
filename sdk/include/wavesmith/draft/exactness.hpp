// Which types hold every value of an expression.
#pragma once

#include <wavesmith/draft/numeric.hpp>
#include <wavesmith/draft/range.hpp>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace wavesmith {

/// Some numbers, by what a type needs in order to hold them all.
struct ValueSet {
  int digits;  ///< the most bits from the first 1 to the last
  double step; ///< which divides each finite one
  double low;
  double high;
  bool has_nan = false;
  bool has_infinity = false;

  static ValueSet of(ws_type type) {
    const double largest = largest_finite(type);
    if (!is_float(type))
      return on_grid(1, static_cast<double>(least_integer(type)), largest);
    return {fraction_bits(type) + 1,
            least_step(type),
            has_negatives(type) ? -largest : least_step(type),
            largest,
            std::isnan(round_to(type, NAN)),
            type == WS_E5M2 || std::isinf(round_to(type, INFINITY))};
  }

  /// It looks `depth` operations deep, and goes by the types below that.
  static ValueSet of(Expr value, int depth = 8) {
    const ws_type type = value.type();
    if (!is_float(type))
      return on_grid(1, static_cast<double>(Range(value).min),
                     static_cast<double>(Range(value).max));
    if (depth == 0)
      return of(type);
    const auto operand = [&](size_t i) { return of(value.operand(i), depth - 1); };
    switch (value.opcode()) {
    case WS_LITERAL: return of_number(value.node().literal.real).within(type);
    case WS_CONVERT: return operand(0).within(type);
    case WS_NEG: return operand(0).negated();
    case WS_ABS: return operand(0).or_else(operand(0).negated());
    case WS_ADD: return operand(0).plus(operand(1)).within(type);
    case WS_SUB: return operand(0).plus(operand(1).negated()).within(type);
    case WS_MUL: return operand(0).times(operand(1)).within(type);
    case WS_MIN_NAN:
    case WS_MAX_NAN: return operand(0).or_else(operand(1));
    case WS_SELECT: return operand(1).or_else(operand(2));
    default: return of(type);
    }
  }

  bool fits(ws_type type) const {
    ValueSet room = of(type);
    // Their subnormal numbers may be flushed anyway, and they overflow where f32 does.
    if (type == WS_BF16 || type == WS_TF32)
      room = {room.digits, FLT_TRUE_MIN, -FLT_MAX, FLT_MAX, true, true};
    // A conversion to e5m2 saturates.
    return digits <= room.digits && step >= room.step && low >= room.low && high <= room.high &&
           (room.has_nan || !has_nan) && ((room.has_infinity && type != WS_E5M2) || !has_infinity);
  }

  ValueSet plus(const ValueSet& other) const {
    ValueSet sum = on_grid(std::min(step, other.step), low + other.low, high + other.high);
    sum.has_infinity = has_infinity || other.has_infinity;
    sum.has_nan = has_nan || other.has_nan || sum.has_infinity;
    return sum;
  }

  static ValueSet of_number(double number) {
    if (!std::isfinite(number) || number == 0)
      return {1, DBL_MAX, 0, 0, std::isnan(number), std::isinf(number)};
    const auto bits =
        static_cast<uint64_t>(std::scalbn(std::fabs(number), 52 - std::ilogb(number)));
    return on_grid(std::scalbn(1.0, std::ilogb(number) - 52 + std::countr_zero(bits)), number,
                   number);
  }

private:
  static ValueSet on_grid(double step, double low, double high) {
    const double steps = std::min(std::max({-low, high, step}) / step, DBL_MAX);
    return {std::max(static_cast<int>(std::ceil(std::log2(steps))), 1), step, low, high};
  }

  ValueSet negated() const { return {digits, step, -high, -low, has_nan, has_infinity}; }

  ValueSet or_else(const ValueSet& other) const {
    return {std::max(digits, other.digits), std::min(step, other.step),
            std::min(low, other.low),       std::max(high, other.high),
            has_nan || other.has_nan,       has_infinity || other.has_infinity};
  }

  ValueSet times(const ValueSet& other) const {
    const auto [least, most] =
        std::minmax({low * other.low, low * other.high, high * other.low, high * other.high});
    const bool is_infinite = has_infinity || other.has_infinity;
    const bool by_power_of_two = digits == 1 || other.digits == 1;
    return {digits + other.digits - (by_power_of_two ? 1 : 0), step * other.step, least, most,
            has_nan || other.has_nan || is_infinite,           is_infinite};
  }

  /// What rounding to a type leaves of them. It adds no digits, unless it saturates.
  ValueSet within(ws_type type) const {
    const ValueSet room = of(type);
    const bool overflows = low < room.low || high > room.high;
    if (type != WS_F32 || digits > room.digits)
      return fits(type) ? *this : room;
    return {digits,  std::max(step, room.step), std::max(low, room.low), std::min(high, room.high),
            has_nan, has_infinity || overflows};
  }
};

inline bool holds_exactly(ws_type type, Expr value) {
  return value.type() == type || ValueSet::of(value).fits(type);
}

/// The value without the conversions around it that change nothing.
inline Expr unwidened(Expr value) {
  while (value.opcode() == WS_CONVERT && value.operand(0).type() != WS_BOOL &&
         holds_exactly(value.type(), value.operand(0)))
    value = value.operand(0);
  return value;
}

} // namespace wavesmith
