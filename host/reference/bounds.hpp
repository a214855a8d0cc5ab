// The formula's arithmetic, on values that carry a bound on a right kernel's rounding error.
// docs/commands.md lists the bounds.
#pragma once

#include <wavesmith/c/plugin.h>
#include <wavesmith/draft/formula/syntax.hpp>

#include <cmath>
#include <limits>

namespace wavesmith::host {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// What the inputs are like, which decides how much error is allowed.
struct Regime {
  bool whole;  ///< small whole numbers: what can be exact must be
  bool random; ///< all drawn at random, so that a sum's rounding errors are independent
};

/// How a matrix instruction adds up products, if it keeps fewer bits than their sum's type.
struct Narrowing {
  int64_t bits = 0;  ///< of each addend, counted from the largest one's first. 0 if it keeps all
  int64_t terms = 0; ///< after so many, the total goes into the sum's own type
};

/// A run of values. A right kernel's differ from them by `error` at most; an infinite error says
/// that the inputs do not decide the value. An infinite value has an error only if it is a product
/// that overflowed, which a fused multiply-add might not have. A bool that may be either has an
/// error of 1.
struct Chunk {
  static constexpr int64_t capacity = 256;
  int64_t count;
  std::array<double, capacity> value;
  std::array<double, capacity> error;

  void fill(double each_value, double each_error) {
    std::fill_n(value.begin(), count, each_value);
    std::fill_n(error.begin(), count, each_error);
  }
};

/// The error of a value as it stands, without the mark that an overflowed product has.
inline double plain_error(double value, double error) {
  return std::isinf(value) && !std::isinf(error) ? 0 : error;
}

struct Format {
  double unit; ///< the relative error of one rounding
  double tiny; ///< what flushing a subnormal number may lose
  double largest;
};

/// Of a type that formulas are evaluated in.
Format format_of(ws_type type);

/// The roundings that a division or a library function may lose.
inline constexpr double function_roundings = 8;

/// What a kernel may do otherwise than an operation says.
enum class Liberty {
  None,
  Implicit, ///< a conversion to f32, which a kernel may do without
  Rescaled, ///< a cast that may round a multiple of its operand
  Exponent  ///< a sum or difference that may be taken after scaling, or against a running maximum
};

struct Operation {
  formula::Kind kind = formula::Kind::Literal;
  ws_type type = WS_F64;
  Liberty liberty = Liberty::None;
  ws_type cast = WS_F32;                 ///< Cast: what it rounds to
  double flushed_below = 0;              ///< Cast: a kernel may take smaller results as zero
  std::optional<int> exponent;           ///< Power: if it is repeated multiplication
  bool is_stochastic = false;            ///< such a Cast, or an Add that stirs its state
  const ws_function* function = nullptr; ///< Call
};

/// Replaces `a` by an element-wise operation's result. One with a single operand ignores `b`.
void apply_operation(const Operation& operation, Regime regime, Chunk& a, const Chunk& b);

} // namespace wavesmith::host
