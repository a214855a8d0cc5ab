// The formula's arithmetic, on values that carry a bound on a right kernel's rounding error.
// docs/commands.md derives the bounds.
#pragma once

#include <wavesmith/draft/formula/syntax.hpp>

namespace wavesmith::host {

/// What the inputs are like, which decides how much error is allowed.
struct Regime {
  bool whole;  ///< small whole numbers: what can be exact must be
  bool random; ///< all drawn at random, so that a sum's rounding errors are independent
};

/// A run of values. A right kernel's differ from them by `error` at most; an infinite error says
/// that the inputs do not decide the value. An infinite value has an error only if it is a product
/// that overflowed, which a fused multiply-add might not have.
struct Chunk {
  static constexpr int64_t capacity = 256;
  int64_t count;
  std::array<double, capacity> value;
  std::array<double, capacity> error;
};

struct Format {
  double unit; ///< the relative error of one rounding
  double tiny; ///< what flushing a subnormal number may lose
  double largest;
};

/// Of a type that formulas are evaluated in.
Format format_of(ws_type type);

/// The roundings that a division or a library function may lose.
inline constexpr double function_roundings = 8;

/// Replaces `a` by an element-wise operation's result. One with a single operand ignores `b`.
void apply_operation(formula::Kind kind, ws_type type, Regime regime, Chunk& a, const Chunk& b);

} // namespace wavesmith::host
