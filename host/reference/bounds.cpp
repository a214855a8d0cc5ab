#include "host/reference/bounds.hpp"

#include "host/reference/choices.hpp"
#include "host/reference/integers.hpp"

#include <cfloat>
#include <cmath>
#include <numbers>
#include <span>
#include <tuple>

namespace wavesmith::host {
namespace {

using formula::Kind;

/// One operation on one element: its error is `carried` plus one rounding of `magnitude`.
struct Outcome {
  double value;
  double carried;
  double magnitude = 0;
  bool can_be_exact = false;
  bool undecided = false;
  bool may_be_fused = false; ///< with an addition that takes it
};

bool fits_f32(double value) { return static_cast<float>(value) == value; }

/// Gives the value and the error of an outcome that may lie beyond the format's range.
[[gnu::noinline]] std::pair<double, double> at_the_limit(const Outcome& outcome, double error,
                                                         const Format& format) {
  const double size = std::fabs(outcome.value);
  const bool overflows = std::isinf(size) ? outcome.carried == 0 : size - error > format.largest;
  if (!overflows)
    return {outcome.value, infinity};
  return {std::copysign(infinity, outcome.value), outcome.may_be_fused ? 1 : 0};
}

template <class Rule>
void each(ws_type type, Regime regime, Chunk& a, const Chunk& b, const Rule& rule) {
  const Format format = format_of(type);
  for (int64_t i = 0; i < a.count; ++i) {
    const Outcome outcome = rule(a.value[i], a.error[i], b.value[i], b.error[i]);
    double value = outcome.value;
    double error = outcome.carried;
    // Within 24 bits, no order of evaluation and no fused multiply-add changes the result.
    const bool exact = regime.whole && outcome.can_be_exact && error == 0 && fits_f32(a.value[i]) &&
                       fits_f32(b.value[i]) && fits_f32(value) && fits_f32(outcome.magnitude);
    if (!exact && outcome.magnitude != 0) {
      error += format.unit * outcome.magnitude + format.unit * error;
      error += std::fabs(value) - error < format.tiny ? format.tiny : 0;
    }
    if (!(std::fabs(value) + error <= format.largest)) {
      if (std::isfinite(a.value[i]) && std::isfinite(b.value[i]) && !std::isnan(value))
        std::tie(value, error) = at_the_limit(outcome, error, format);
      else if (!std::isfinite(value) || std::isnan(error))
        error = 0;
    }
    const bool undecided = outcome.undecided || a.error[i] == infinity || b.error[i] == infinity;
    a.error[i] = undecided ? infinity : error;
    a.value[i] = value;
  }
}

/// The size of a product or quotient of finite numbers, which even f64 may lose altogether.
double rounded_size(double result, double a, double b) {
  const bool vanished = result == 0 && a != 0 && b != 0 && std::isfinite(b);
  return vanished ? DBL_TRUE_MIN : std::fabs(result);
}

Outcome add(double a, double ea, double b, double eb) {
  // Fused with an addend of the other sign, a product may overflow no longer.
  const auto may_return = [](double product, double error, double addend) {
    return std::isinf(product) && error > 0 && std::signbit(product) != std::signbit(addend) &&
           std::fabs(addend) > 0x1p-25 * FLT_MAX;
  };
  return {.value = a + b,
          .carried = ea + eb,
          .magnitude = std::fabs(a) + std::fabs(b),
          .can_be_exact = true,
          .undecided = may_return(a, ea, b) || may_return(b, eb, a)};
}

/// While a running maximum is -inf, a kernel subtracts 0 in its place.
Outcome add_in_exponent(double a, double ea, double b, double eb) {
  Outcome outcome = add(a, ea, b, eb);
  outcome.can_be_exact = false;
  outcome.undecided = outcome.undecided || (a == -infinity && b == infinity);
  return outcome;
}

Outcome convert(double a, double ea, double, double) {
  const bool is_exact = ea == 0 && fits_f32(a) && (a == 0 || std::fabs(a) >= FLT_MIN);
  return {a, ea, is_exact ? 0 : std::fabs(a)};
}

Outcome multiply(double a, double ea, double b, double eb) {
  // Infinity times a factor that may be zero may be NaN, or have either sign.
  const bool undecided = (std::isinf(a) && eb > 0 && std::fabs(b) <= eb) ||
                         (std::isinf(b) && ea > 0 && std::fabs(a) <= ea);
  return {.value = a * b,
          .carried = std::fabs(a) * eb + std::fabs(b) * ea + ea * eb,
          .magnitude = rounded_size(a * b, a, b),
          .can_be_exact = true,
          .undecided = undecided,
          .may_be_fused = true};
}

Outcome divide(double a, double ea, double b, double eb) {
  if (a == 0 && ea == 0 && b == 0 && eb == 0)
    return {a / b, 0};
  const double size = rounded_size(a / b, a, b);
  // A divisor that may be zero may have either sign.
  return {.value = a / b,
          .carried = (ea + (eb == 0 ? 0 : size * eb)) / (std::fabs(b) - eb),
          .magnitude = function_roundings * size,
          .undecided = std::fabs(b) <= eb && !std::isnan(a),
          .may_be_fused = true};
}

/// The quotient is the exact one, or else within the bound of a division.
Outcome floor_divide(double a, double ea, double b, double eb, const Format& format) {
  const Outcome quotient = divide(a, ea, b, eb);
  const double below = std::floor(quotient.value);
  const bool is_exact = quotient.carried == 0 && std::fma(below, b, -a) == 0 && fits_f32(below);
  const double error = quotient.carried + format.unit * quotient.magnitude +
                       (quotient.magnitude == 0 ? 0 : format.tiny);
  const double spread = std::max(below - std::floor(quotient.value - error),
                                 std::floor(quotient.value + error) - below);
  return {.value = below, .carried = is_exact ? 0 : spread, .undecided = quotient.undecided};
}

/// The greater of two. An operand that is certainly the lesser passes on none of its error.
Outcome greater(double a, double ea, double b, double eb, bool passes_nan) {
  if (std::isunordered(a, b))
    return passes_nan ? Outcome{a + b, 0} : std::isnan(a) ? Outcome{b, eb} : Outcome{a, ea};
  return {std::max(a, b), a - ea > b + eb ? ea : b - eb > a + ea ? eb : std::max(ea, eb)};
}

Outcome lesser(double a, double ea, double b, double eb, bool passes_nan) {
  Outcome outcome = greater(-a, ea, -b, eb, passes_nan);
  outcome.value = -outcome.value;
  return outcome;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// Hardware takes 2^(x log2 e), and rounding that exponent costs |x| roundings of the result.
Outcome exponential(double x, double ex, const Format& format) {
  const double y = std::exp(x);
  if (std::isinf(x) || x - ex > std::log(format.largest) + 1)
    return {x < 0 ? 0 : infinity, 0};
  return {y, ex < 1 ? y * std::expm1(ex) : std::exp(x + ex),
          std::max(y, DBL_TRUE_MIN) * (function_roundings + 2 * std::fabs(x))};
}

/// `y` is the natural logarithm times `scale`.
Outcome logarithm(double y, double scale, double x, double ex) {
  return {y, ex == 0 ? 0 : -scale * std::log1p(-ex / x), function_roundings * std::fabs(y), false,
          ex > 0 && std::fabs(x) <= ex};
}

/// Over a positive base, a power has its extremes at the corners.
Outcome power(double a, double ea, double b, double eb) {
  const double y = std::pow(a, b);
  const bool near_zero = std::fabs(a) <= ea && (ea > 0 || b - eb < 0);
  double carried = 0;
  for (const double base : {a - ea, a + ea})
    for (const double exponent : {b - eb, b + eb})
      if (const double corner = std::pow(base, exponent); corner != y && !std::isnan(y))
        carried = std::max(carried, std::fabs(corner - y));
  const bool is_limit = a == 0 || !std::isfinite(a) || !std::isfinite(b);
  const double roundings = function_roundings + 2 * std::fabs(b * std::log(std::fabs(a)));
  return {y, carried, is_limit ? 0 : std::max(std::fabs(y), DBL_TRUE_MIN) * roundings, false,
          near_zero || (a < 0 && eb > 0) || (is_limit && carried != 0) ||
              (std::isnan(y) && ea + eb > 0)};
}

/// What a kernel may have in place of `x`: the ends of its error, and the nearest f32 values. A
/// function that repeats itself may be the same at both ends.
std::array<double, 7> candidates(double x, double error) {
  constexpr float far = std::numeric_limits<float>::infinity();
  std::array<double, 7> values{x - error, x + error, static_cast<float>(x)};
  float below = static_cast<float>(x);
  float above = below;
  for (size_t i = 3; i < values.size(); i += 2) {
    values[i] = below = std::nextafter(below, -far);
    values[i + 1] = above = std::nextafter(above, far);
  }
  for (double& value : values)
    value = std::fmax(x - error, std::fmin(value, x + error));
  return values;
}

/// Nothing is known of its slope, so it is tried at the operands that a kernel may have.
Outcome call(double a, double ea, double b, double eb, const ws_function* function) {
  const auto at = [&](double x, double y) {
    return function->reference(x, function->arity == 1 ? x : y);
  };
  const double y = at(a, b);
  double carried = 0;
  bool undecided = false;
  const std::array firsts = candidates(a, ea);
  const std::array seconds = candidates(b, eb);
  for (const double first : std::span(firsts).first(ea == 0 ? 1 : firsts.size()))
    for (const double second : std::span(seconds).first(eb == 0 ? 1 : seconds.size()))
      if (const double other = at(first, second); other != y) {
        undecided = undecided || std::isnan(other) != std::isnan(y);
        carried = std::max(carried, std::fabs(other - y));
      }
  // One unit in the last place is up to two roundings.
  return {y, carried + (std::isfinite(y) ? function->absolute_error : 0),
          2 * function->ulps * std::fabs(y), false, undecided};
}

/// The factors on `ex` are each function's steepest slope, rounded up.
Outcome function(Kind kind, double x, double ex, const Format& format) {
  const double size = function_roundings * std::fabs(x);
  switch (kind) {
  case Kind::Abs: return {std::fabs(x), ex};
  case Kind::Relu: return greater(x, ex, 0, 0, true);
  // At -inf these two are NaN as they are defined, and 0 in the limit.
  case Kind::Gelu:
    return {x / 2 * std::erfc(-x / std::numbers::sqrt2), 1.13 * ex, size, false, x == -infinity};
  case Kind::Silu: return {x * sigmoid(x), 1.1 * ex, size, false, x == -infinity};
  case Kind::Sigmoid: return {sigmoid(x), ex / 4, function_roundings};
  case Kind::Tanh: return {std::tanh(x), ex, function_roundings};
  case Kind::Erf: return {std::erf(x), 1.13 * ex, function_roundings};
  case Kind::Sin: return {std::sin(x), std::min(ex, 2.0), function_roundings};
  case Kind::Cos: return {std::cos(x), std::min(ex, 2.0), function_roundings};
  case Kind::Exp: return exponential(x, ex, format);
  case Kind::Exp2: return exponential(x * std::numbers::ln2, ex * std::numbers::ln2, format);
  case Kind::Log: return logarithm(std::log(x), 1, x, ex);
  case Kind::Log2: return logarithm(std::log2(x), std::numbers::log2e, x, ex);
  case Kind::Rsqrt: {
    const double y = 1 / std::sqrt(x);
    return {y, ex == 0 ? 0 : 1 / std::sqrt(x - ex) - y, function_roundings * y, false,
            std::fabs(x) <= ex};
  }
  default: {
    const double y = std::sqrt(x);
    return {y, ex == 0 ? 0 : ex / y, function_roundings * y, false, ex > 0 && std::fabs(x) <= ex};
  }
  }
}

void apply_to_floats(const Operation& operation, Regime regime, Chunk& a, const Chunk& b) {
  const Kind kind = operation.kind;
  if (kind == Kind::Negate) {
    for (int64_t i = 0; i < a.count; ++i)
      a.value[i] = -a.value[i];
    return;
  }
  if (kind == Kind::Add || kind == Kind::Subtract)
    return each(
        operation.type, regime, a, b,
        [&, sign = kind == Kind::Add ? 1.0 : -1.0](double x, double ex, double y, double ey) {
          return operation.liberty == Liberty::Exponent ? add_in_exponent(x, ex, sign * y, ey)
                                                        : add(x, ex, sign * y, ey);
        });
  const auto use = [&](const auto& rule, auto... more) {
    each(operation.type, regime, a, b, [&](double x, double ex, double y, double ey) {
      return rule(x, plain_error(x, ex), y, plain_error(y, ey), more...);
    });
  };
  const Format format = format_of(operation.type);
  switch (kind) {
  case Kind::Cast: return use([](auto... operands) { return convert(operands...); });
  case Kind::Multiply: return use([](auto... operands) { return multiply(operands...); });
  case Kind::Divide: return use(divide);
  case Kind::FloorDivide: return use(floor_divide, format);
  case Kind::Power: return use(power);
  case Kind::Call: return use(call, operation.function);
  case Kind::Min:
  case Kind::FMin: return use(lesser, kind == Kind::Min);
  case Kind::Max:
  case Kind::FMax: return use(greater, kind == Kind::Max);
  default:
    return use([&](double x, double ex, double, double) { return function(kind, x, ex, format); });
  }
}

[[gnu::noinline]] void multiply_out(ws_type type, int exponent, Regime regime, Chunk& a) {
  const Chunk base = a;
  for (int i = 1; i < exponent; ++i)
    apply_operation({Kind::Multiply, type}, regime, a, base);
  if (exponent == 0)
    a.fill(1, 0);
}

[[gnu::noinline]] void take_remainder(ws_type type, Regime regime, Chunk& a, const Chunk& b) {
  Chunk multiple = a;
  apply_to_floats({Kind::FloorDivide, type}, regime, multiple, b);
  apply_to_floats({Kind::Multiply, type}, regime, multiple, b);
  apply_to_floats({Kind::Subtract, type}, regime, a, multiple);
}

} // namespace

/// The unit of f64 is doubled, because the reference itself rounds as much as the kernel does.
Format format_of(ws_type type) {
  return type == WS_F64 ? Format{0x1p-52, DBL_MIN, DBL_MAX} : Format{0x1p-24, FLT_MIN, FLT_MAX};
}

void apply_operation(const Operation& operation, Regime regime, Chunk& a, const Chunk& b) {
  const Kind kind = operation.kind;
  if (operation.is_stochastic && kind != Kind::Cast)
    stir(a, b);
  else if (formula::gives_bool(kind))
    decide(kind, a, b);
  else if (kind == Kind::Floor || kind == Kind::Round ||
           (kind == Kind::Cast && operation.liberty != Liberty::Implicit))
    round_off(operation, a, b);
  else if (operation.exponent)
    multiply_out(operation.type, *operation.exponent, regime, a);
  else if (!is_float(operation.type))
    apply_to_integers(kind, operation.type, a, b);
  else if (kind == Kind::Modulo)
    take_remainder(operation.type, regime, a, b);
  else
    apply_to_floats(operation, regime, a, b);
}

} // namespace wavesmith::host
