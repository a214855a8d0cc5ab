// The functions that hardware lacks, in f32 and f64, within a few ulp over their whole range and
// with C's results at zeros, infinities and NaN. sdk/tests/approximations_test.cpp measures them.
//
// Polynomials list the highest power first. Those with written coefficients are minimax fits whose
// own error stays below a tenth of an ulp in f32, and below 2^-53 in f64. The others are Taylor's.
#pragma once

#include <wavesmith/draft/recipe.hpp>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

namespace wavesmith::recipe {

class Functions {
public:
  /// `has_log2` says that the machine takes the step quick_log2.
  Functions(ws_type type, bool has_log2) : is_double_(type == WS_F64), has_log2_(has_log2) {}

  /// Nothing for an opcode that a machine must do by itself.
  std::optional<Term> of(ws_opcode opcode) const {
    const Term x = Term::argument(0);
    switch (opcode) {
    case WS_EXP: return exp(x);
    case WS_EXP2: return exp2(x);
    case WS_TANH: return is_double_ ? tanh_f64(x) : tanh_f32(x);
    case WS_ERF: return is_double_ ? erf_f64(x) : erf_f32(x);
    case WS_LOG: return log(x, false);
    case WS_LOG2: return log(x, true);
    case WS_POW: return pow(x, Term::argument(1));
    case WS_SIN: return sine(x, 0);
    case WS_COS: return sine(x, 1);
    case WS_RSQRT: return rsqrt(x);
    default: return std::nullopt;
    }
  }

private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();
  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  static constexpr double ln2 = std::numbers::ln2;
  static constexpr double log2e = std::numbers::log2e;

  /// A number in twice the precision: the sum of both.
  struct Pair {
    Term high;
    Term low;
  };

  Pair constant(double high, double low) const {
    const double first = is_double_ ? high : static_cast<float>(high);
    return {first, high - first + low};
  }
  /// `large` is 0, or has the larger exponent.
  static Pair exact_sum(const Term& large, const Term& small) {
    const Term high = large + small;
    return {high, small - (high - large)};
  }
  static Pair plus(const Pair& large, const Pair& small) {
    const Pair sum = exact_sum(large.high, small.high);
    return {sum.high, sum.low + (large.low + small.low)};
  }
  static Pair times(const Pair& a, const Pair& b) {
    const Term high = a.high * b.high;
    return {high, fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -high)))};
  }

  static Term polynomial(const Term& x, const std::vector<double>& coefficients) {
    Term sum = coefficients.front();
    for (const double coefficient : std::span(coefficients).subspan(1))
      sum = fma(sum, x, coefficient);
    return sum;
  }
  static Term unless_nan(const Term& x, const Term& value) { return select(equal(x, x), value, x); }
  static Term with_sign(const Term& size, const Term& of) { return {copy_sign, {size, of}}; }
  static Term scaled(const Term& x, const Term& power) { return {times_power, {x, power}}; }
  static Term quick_exp2(const Term& x) { return {WS_QUICK_EXP2, {x}}; }
  Term inverse(const Term& x) const { return is_double_ ? 1 / x : Term(WS_QUICK_RCP, {x}); }

  Term rsqrt(const Term& x) const {
    if (is_double_)
      return 1 / Term(WS_SQRT, {x});
    const Term is_small = x < 0x1p-96;
    return Term(WS_QUICK_RSQRT, {x * select(is_small, 0x1p32, 1)}) * select(is_small, 0x1p16, 1);
  }

  // Exponentials.

  /// e^r - 1 in f64, for |r| <= ln(2) / 2.
  static Term expm1_near(const Term& r) {
    return fma(r * r,
               polynomial(r, {2.5060213887762926e-08, 2.762624116942324e-07, 2.7557387610782625e-06,
                              2.4801504686565592e-05, 0.00019841269740743686, 0.001388888893215226,
                              0.008333333333379862, 0.04166666666657442, 0.16666666666666605,
                              0.5000000000000006}),
               r);
  }
  static Term less_ln2_times(const Term& x, const Term& whole) {
    return fma(whole, -2.3190468138462996e-17, fma(whole, -ln2, x));
  }
  /// In f64, for an x whose e^x is normal.
  static Term expm1(const Term& x) {
    const Term whole = round(x * log2e);
    const Term power = scaled(1, whole);
    return fma(power, expm1_near(less_ln2_times(x, whole)), power - 1);
  }

  /// Beyond the bounds the result is 0 or infinite.
  Term exp(const Term& x) const {
    const Term bounded = is_double_ ? min(max(x, -746), 710) : min(max(x, -105), 90);
    const Term whole = round(bounded * log2e);
    const auto [high, low] = constant(log2e, 0);
    const Term power = is_double_ ? expm1_near(less_ln2_times(bounded, whole)) + 1
                                  : quick_exp2(fma(bounded, low, fma(bounded, high, -whole)));
    return unless_nan(x, scaled(power, whole));
  }

  /// 2^(x + low), where `low` is small unless the result is 0 or infinite.
  Term two_to(const Term& x, const std::optional<Term>& low) const {
    const double limit = is_double_ ? 1100 : 160;
    const Term bounded = min(max(x, -limit), limit);
    const Term whole = round(bounded);
    const Term rest = low ? bounded - whole + select(abs(x) < limit, *low, 0) : bounded - whole;
    return unless_nan(x, scaled(is_double_ ? expm1_near(rest * ln2) + 1 : quick_exp2(rest), whole));
  }

  Term exp2(const Term& x) const {
    if (is_double_)
      return two_to(x, std::nullopt);
    const Term is_small = x < -126;
    return quick_exp2(x + select(is_small, 64, 0)) * select(is_small, 0x1p-64, 1);
  }

  /// Near 0, x + x^3 p(x^2). Further out, 1 - 2 / (e^(2|x|) + 1) loses nothing.
  static Term tanh_f32(const Term& x) {
    const Term square = x * x;
    const Term series = polynomial(
        square, {-0.00571704529, 0.0206505875, -0.0537434982, 0.133314913, -0.333332839});
    const Term far = fma(Term(WS_QUICK_RCP, {quick_exp2(2 * log2e * abs(x)) + 1}), -2, 1);
    return with_sign(select(abs(x) < 0.625, fma(square * series, x, x), far), x);
  }

  /// t / (t + 2) with t = e^(2|x|) - 1, which has rounded to 1 by 20.
  static Term tanh_f64(const Term& x) {
    const Term bounded = min(abs(x), 20);
    const Term grown = expm1(bounded + bounded);
    return unless_nan(x, with_sign(grown / (grown + 2), x));
  }

  /// Below 1, x + x p(x^2). From there, 1 - 2^q(|x| - 1), which has rounded to 1 by 4.
  static Term erf_f32(const Term& x) {
    const Term series = polynomial(x * x, {7.8891229e-05, -0.000802084228, 0.00518953545,
                                           -0.0268544446, 0.112836002, -0.376126271, 0.128379166});
    const Term logarithm =
        polynomial(min(abs(x), 4) + -1, {0.000267726614, -0.00263459633, 0.0142695404,
                                         -0.0598728369, -1.21636264, -3.80722434, -2.66841671});
    return select(1 <= abs(x), with_sign(1 - quick_exp2(logarithm), x), fma(series, x, x));
  }

  /// 1 - e^-(|x| + |x| p(|x|)), which has rounded to 1 by 6.
  static Term erf_f64(const Term& x) {
    const Term bounded = min(abs(x), 6);
    const Term series = polynomial(
        bounded, {1.1697874043000195e-14, -4.714652932576772e-13,  8.648034020446417e-12,
                  -9.466988612974928e-11, 6.748943678912377e-10,   -3.118675069231513e-09,
                  7.638197209917294e-09,  8.836392958449813e-09,   -1.7526312875778602e-07,
                  8.560236773949461e-07,  -2.4333850992443696e-06, 3.5690680724411768e-06,
                  2.7916767771824414e-06, -2.9320439846953443e-05, 6.428825851321996e-05,
                  2.5955949243163475e-05, -0.0005901470420032057,  0.0016962105793643333,
                  -0.0002091952373501697, -0.019128446962455796,   0.10277260330003253,
                  0.636619772367612,      0.1283791670955125});
    return unless_nan(x, with_sign(expm1(fma(-bounded, series, -bounded)), x));
  }

  // Logarithms. With x = (1 + f) * 2^e and s = f / (2 + f), log(1 + f) = 2s + 2s^3/3 + 2s^5/5 ...

  /// e and f, for 1 + f between the square roots of 1/2 and 2.
  static std::array<Term, 2> split(const Term& x) {
    const Term fraction(mantissa, {x});
    const Term factor = select(fraction < std::numbers::sqrt2 / 2, 2, 1);
    return {Term(exponent, {x}) + 1 - factor, fma(fraction, factor, -1)};
  }
  /// 2/first + 2s^2/(first + 2) + ..., up to the divisor `last`.
  static Term log_series(const Term& square, int first, int last) {
    std::vector<double> coefficients;
    for (int divisor = last; divisor >= first; divisor -= 2)
      coefficients.push_back(2.0 / divisor);
    return polynomial(square, coefficients);
  }
  static Term unless_log_is_special(const Term& x, const Term& value) {
    return select(0 < x, select(x < infinity, value, x), select(equal(x, 0), -infinity, nan));
  }

  Term log(const Term& x, bool is_binary) const {
    if (has_log2_ && !is_double_) {
      const Term is_small = x < 0x1p-126;
      const Term binary =
          Term(quick_log2, {x * select(is_small, 0x1p32, 1)}) - select(is_small, 32, 0);
      return is_binary ? binary : binary * ln2;
    }
    const auto [e, f] = split(x);
    const Term s = f * inverse(f + 2);
    const Term square = s * s;
    // 2s = f - s f, which keeps the error of s out of the leading term.
    const Term near = fma(-s, fma(-square, log_series(square, 3, is_double_ ? 21 : 9), f), f);
    return unless_log_is_special(x, is_binary ? fma(near, log2e, e) : fma(e, ln2, near));
  }

  /// With some ten more bits than the type has.
  Pair precise_log2(const Term& x) const {
    const auto [e, f] = split(x);
    const Pair divisor = exact_sum(2, f);
    const Term reciprocal = inverse(divisor.high);
    const Term rough = f * reciprocal;
    const Pair s{rough, fma(-rough, divisor.low, fma(-rough, divisor.high, f)) * reciprocal};
    const Pair square = times(s, s);
    const Term whole_square = square.high + square.low;
    const Pair series = plus(constant(2.0 / 3, 3.700743415417188e-17),
                             {whole_square * log_series(whole_square, 5, is_double_ ? 25 : 11), 0});
    const Pair natural = times(s, plus({2, 0}, times(square, series)));
    return plus({e, 0}, times(natural, constant(log2e, 2.0355273740931033e-17)));
  }

  Term pow(const Term& x, const Term& y) const {
    const Term size = abs(x);
    const Pair logarithm = precise_log2(size);
    const Term factor = select(equal(size, 1), 0, y);
    const Term high = factor * unless_log_is_special(size, logarithm.high);
    const Term power = two_to(high, fma(factor, logarithm.low, fma(factor, logarithm.high, -high)));
    const Term half = y * 0.5;
    const Term of_whole = select(equal(floor(half), half), power, with_sign(power, x));
    const Term of_fraction = select(x < 0, select(equal(x, -infinity), power, nan), power);
    return select(equal(y, 0), 1, select(equal(floor(y), y), of_whole, of_fraction));
  }

  // Sine and cosine.

  /// sin(rest + quarters * pi/2), for |rest| up to a little over pi/4.
  Term sine_of_reduced(const Term& quarters, const Term& rest) const {
    // The series of sin(r)/r or cos(r) in r^2, without its leading 1.
    const auto series = [](const Term& square, int last) {
      std::vector<double> coefficients;
      double coefficient = 1;
      for (int power = 2 + last % 2; power <= last; power += 2)
        coefficients.insert(coefficients.begin(), coefficient /= -power * (power - 1));
      return polynomial(square, coefficients);
    };
    const Term square = rest * rest;
    const Term sin = fma(square * series(square, is_double_ ? 17 : 9), rest, rest);
    const Term cos = fma(square, series(square, is_double_ ? 16 : 10), 1);
    const Term quadrant = fma(floor(quarters * 0.25), -4, quarters);
    const Term is_odd = equal(abs(quadrant - 2), 1);
    const Term size = select(is_odd, cos, sin);
    return select(quadrant < 2, size, -size);
  }

  /// The digit of 2/pi in base 2^bits that lies `place` places after the point, as a fraction.
  /// Digits are rounded to nearest, so all but the first lie within 1/2 of 0.
  static double digit_of_two_over_pi(int place, int bits) {
    constexpr std::array<uint64_t, 18> words{
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
        0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08};
    const auto bit = [&](int i) {
      return static_cast<double>(words.at(i / 64) >> (63 - i % 64) & 1);
    };
    const int first = place * bits;
    double digit = bit(first + bits);
    for (int i = first + bits; i-- > first;)
      digit += std::ldexp(bit(i), first + bits - 1 - i);
    return std::ldexp(digit, -bits) - (place > 0 ? bit(first) : 0);
  }

  /// Multiplies by 2/pi digit by digit, and takes the whole part out after each. The digits are
  /// three bits shorter than the type, so no step rounds until the fraction's first bit is known.
  Term sine_of_huge(Term x, double quarters_ahead) const {
    const int bits = is_double_ ? 50 : 21;
    Term quarters = quarters_ahead;
    Term fraction = 0;
    for (int place = 0; place < (is_double_ ? 23 : 9); ++place) {
      const Term digit = digit_of_two_over_pi(place, bits);
      const Term whole = round(fma(x, digit, fraction));
      fraction = fma(x, digit, fraction - whole);
      // Whole turns that stayed in it could cancel against the next product, which would round.
      fraction = fma(round(fraction * 0.25), -4, fraction);
      quarters = quarters + fma(round(whole * 0.25), -4, whole);
      x = x * std::ldexp(1, -bits);
    }
    const auto [high, low] = constant(std::numbers::pi / 2, 0x1.1a62633145c07p-54);
    return sine_of_reduced(quarters, fma(fraction, high, fraction * low));
  }

  /// For the usual sizes, three parts of pi/2 are enough.
  Term sine(const Term& x, double quarters_ahead) const {
    constexpr std::array single_parts{0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50};
    constexpr std::array double_parts{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                      -0x1.f1976b7ed8fbcp-110};
    const Term whole = round(x * (2 / std::numbers::pi));
    Term rest = x;
    for (const double part : is_double_ ? double_parts : single_parts)
      rest = fma(whole, -part, rest);
    return {seldom,
            {(is_double_ ? 0x1p40 : 0x1p17) < abs(x), sine_of_huge(x, quarters_ahead),
             sine_of_reduced(quarters_ahead == 0 ? whole : whole + quarters_ahead, rest)}};
  }

  bool is_double_;
  bool has_log2_;
};

} // namespace wavesmith::recipe
