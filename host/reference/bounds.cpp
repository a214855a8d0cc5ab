#include "host/reference/bounds.hpp"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace wavesmith::host {
namespace {

using formula::Kind;

constexpr double infinity = std::numeric_limits<double>::infinity();
/// The roundings that a division or a library function may lose.
constexpr double function_roundings = 8;
/// Independent errors pass this many times their root sum of squares with odds below 2 exp(-32).
constexpr double deviations = 8;

struct Format {
  double unit; ///< the relative error of one rounding
  double tiny; ///< what flushing a subnormal number may lose
  double largest;
};

/// The unit of f64 is doubled, because the reference itself rounds as much as the kernel does.
Format format_of(ws_type type) {
  return type == WS_F64 ? Format{0x1p-52, DBL_MIN, DBL_MAX} : Format{0x1p-24, FLT_MIN, FLT_MAX};
}

/// One operation on one element: its error is `carried` plus one rounding of `magnitude`.
struct Outcome {
  double value;
  double carried;
  double magnitude = 0;
  bool can_be_exact = false;
  bool undecided = false;
};

bool fits_f32(double value) { return static_cast<float>(value) == value; }

double overflowed(double value, const Format& format) {
  return std::fabs(value) > format.largest ? std::copysign(infinity, value) : value;
}

template <class Rule>
void each(ws_type type, Regime regime, Chunk& a, const Chunk& b, const Rule& rule) {
  const Format format = format_of(type);
  for (int64_t i = 0; i < a.count; ++i) {
    const Outcome outcome = rule(a.value[i], a.error[i], b.value[i], b.error[i]);
    const double value = overflowed(outcome.value, format);
    double error = outcome.carried;
    // Within 24 bits, no order of evaluation and no fused multiply-add changes the result.
    const bool exact = regime.whole && outcome.can_be_exact && error == 0 && fits_f32(a.value[i]) &&
                       fits_f32(b.value[i]) && fits_f32(value) && fits_f32(outcome.magnitude);
    if (!exact && outcome.magnitude != 0)
      error += format.unit * (outcome.magnitude + error) + format.tiny;
    if (!std::isfinite(value) || std::isnan(error))
      error = 0;
    a.error[i] = outcome.undecided || a.error[i] + b.error[i] == infinity ? infinity : error;
    a.value[i] = value;
  }
}

Outcome add(double a, double ea, double b, double eb) {
  return {a + b, ea + eb, std::fabs(a) + std::fabs(b), true};
}

Outcome multiply(double a, double ea, double b, double eb) {
  const double carried = std::fabs(a) * eb + std::fabs(b) * ea + ea * eb;
  // Infinity times a factor that may be zero may be NaN, or have either sign.
  const bool undecided = (std::isinf(a) && eb > 0 && std::fabs(b) <= eb) ||
                         (std::isinf(b) && ea > 0 && std::fabs(a) <= ea);
  return {a * b, carried, std::fabs(a * b), true, undecided};
}

Outcome divide(double a, double ea, double b, double eb) {
  const double size = std::fabs(a / b);
  // A divisor that may be zero may have either sign.
  return {a / b, (ea + size * eb) / (std::fabs(b) - eb), function_roundings * size, false,
          std::fabs(b) <= eb};
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// The factors on `ex` are each function's steepest slope, rounded up.
Outcome function(Kind kind, double x, double ex) {
  const double size = function_roundings * std::fabs(x);
  switch (kind) {
  case Kind::Negate: return {-x, ex};
  case Kind::Abs: return {std::fabs(x), ex};
  case Kind::Relu: return {std::fmax(x, 0), x + ex < 0 ? 0 : ex};
  case Kind::Gelu: return {x / 2 * std::erfc(-x / std::numbers::sqrt2), 1.13 * ex, size};
  case Kind::Silu: return {x * sigmoid(x), 1.1 * ex, size};
  case Kind::Sigmoid: return {sigmoid(x), ex / 4, function_roundings};
  case Kind::Tanh: return {std::tanh(x), ex, function_roundings};
  case Kind::Exp: {
    // Hardware takes 2^(x log2 e), and rounding that exponent costs |x| roundings of the result.
    const double y = std::exp(x);
    return {y, y * std::expm1(ex), y * (function_roundings + 2 * std::fabs(x))};
  }
  default: {
    const double y = std::sqrt(x);
    return {y, ex == 0 ? 0 : ex / y, function_roundings * y, false, ex > 0 && std::fabs(x) <= ex};
  }
  }
}

double wrapped(int64_t value) { return static_cast<int32_t>(value); }

double integer_result(Kind kind, int64_t a, int64_t b) {
  switch (kind) {
  case Kind::Add: return wrapped(a + b);
  case Kind::Subtract: return wrapped(a - b);
  case Kind::Multiply: return wrapped(a * b);
  case Kind::Divide:
    return b == 0 ? 0 : wrapped(a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0));
  case Kind::Min: return wrapped(std::min(a, b));
  case Kind::Max: return wrapped(std::max(a, b));
  case Kind::Negate: return wrapped(-a);
  case Kind::Abs: return wrapped(std::abs(a));
  default: return wrapped(std::max<int64_t>(a, 0));
  }
}

} // namespace

void apply_operation(Kind kind, ws_type type, Regime regime, Chunk& a, const Chunk& b) {
  if (type == WS_I32) {
    for (int64_t i = 0; i < a.count; ++i)
      a.value[i] =
          integer_result(kind, static_cast<int64_t>(a.value[i]), static_cast<int64_t>(b.value[i]));
    return;
  }
  const auto use = [&](const auto& rule) { each(type, regime, a, b, rule); };
  switch (kind) {
  case Kind::Add: return use([](auto... operands) { return add(operands...); });
  case Kind::Subtract:
    return use([](double x, double ex, double y, double ey) { return add(x, ex, -y, ey); });
  case Kind::Multiply: return use([](auto... operands) { return multiply(operands...); });
  case Kind::Divide: return use(divide);
  case Kind::Min:
  case Kind::Max:
    return use([&](double x, double ex, double y, double ey) {
      return Outcome{kind == Kind::Min ? std::fmin(x, y) : std::fmax(x, y), std::max(ex, ey)};
    });
  default: return use([&](double x, double ex, double, double) { return function(kind, x, ex); });
  }
}

bool is_whole(const Chunk& chunk) {
  for (int64_t i = 0; i < chunk.count; ++i) {
    const double value = chunk.value[i];
    if (chunk.error[i] != 0 || !(std::fabs(value) <= INT32_MAX) ||
        static_cast<int32_t>(value) != value)
      return false;
  }
  return true;
}

SumBound::SumBound(ws_type type, int64_t terms, Regime regime)
    : type_(type), exact_up_to_(!regime.whole    ? -1
                                : type == WS_F64 ? 0x1p53
                                                 : 0x1p24) {
  const auto count = static_cast<double>(terms);
  const double roundings = regime.random ? std::min(count, deviations * std::sqrt(count)) : count;
  // One rounding more, for the product in each term.
  relative_ = std::expm1((roundings + 1) * format_of(type).unit);
  // Terms that do not cancel make the total outgrow them, and then their roundings lean one way.
  drift_ = std::expm1((count + 1) * format_of(type).unit);
  absolute_ = count * format_of(type).tiny;
}

void SumBound::finish(double& value, double& error, double magnitude, double carried,
                      bool whole) const {
  if (type_ == WS_I32) {
    value = wrapped(static_cast<int64_t>(value));
    error = 0;
    return;
  }
  value = overflowed(value, format_of(type_));
  if (carried == infinity)
    error = infinity;
  else if (!std::isfinite(value) || (whole && magnitude <= exact_up_to_))
    error = 0;
  else
    error = carried + std::max(relative_ * (magnitude + carried), drift_ * std::fabs(value)) +
            absolute_;
}

} // namespace wavesmith::host
