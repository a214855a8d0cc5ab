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
/// that the inputs do not decide the value.
struct Chunk {
  static constexpr int64_t capacity = 256;
  int64_t count;
  std::array<double, capacity> value;
  std::array<double, capacity> error;
};

/// Replaces `a` by an element-wise operation's result. One with a single operand ignores `b`.
void apply_operation(formula::Kind kind, ws_type type, Regime regime, Chunk& a, const Chunk& b);

/// Whether the values are whole numbers without error.
bool is_whole(const Chunk& chunk);

/// The error of adding `terms` numbers in any order.
class SumBound {
public:
  SumBound(ws_type type, int64_t terms, Regime regime);

  /// `magnitude` bounds the sum of the terms' absolute values, and `carried` that of their errors.
  void finish(double& value, double& error, double magnitude, double carried, bool whole) const;

private:
  ws_type type_;
  double relative_; ///< to the sum of the terms' absolute values
  double drift_;    ///< relative to the result
  double absolute_;
  double exact_up_to_;
};

} // namespace wavesmith::host
