// The functions in f64. Each polynomial is a least-squares fit at 120 Chebyshev nodes, made in
// 70-digit arithmetic, weighted to the relative error of the function's result and then reweighted
// three times toward minimax (Lawson's method). Its own error stays below 2^-53.
#include "floats.hpp"

#include <numbers>

namespace amdgpu {

Operand Floats::times(Operand a, Operand b) { return builder_.valu(v_mul_f64, {a, b}, 2); }
Operand Floats::plus(Operand a, Operand b) { return builder_.valu(v_add_f64, {a, b}, 2); }

/// The magnitude with the sign of `x`, or NaN if `x` is one. Only the high word decides either.
Operand Floats::odd_in(Operand x, Operand magnitude) {
  const Operand is_number = builder_.compare(v_cmp_eq_f64, x, x);
  const Operand high = where(is_number, with_sign(magnitude.slice(1), x.slice(1)), constant(-1));
  return builder_.pair({magnitude.slice(0), high});
}

/// Goldschmidt's step on the hardware's estimate, then two of Newton's. Small numbers are scaled up
/// first, so that the residuals stay normal.
Operand Floats::sqrt_f64(Operand x) {
  constexpr int zero_or_infinite = 0x260;
  const Operand small = builder_.compare(v_cmp_lt_f64, x, f64(0x1p-767));
  const Operand scaled =
      builder_.valu(v_ldexp_f64, {x, where(small, constant(256), constant(0))}, 2);
  const Operand estimate = builder_.valu(v_rsq_f64, {scaled}, 2);
  const Operand half = f64(0.5);
  Operand root = times(scaled, estimate);
  Operand slope = times(estimate, half);
  const Operand error = fma(slope.negated(), root, half);
  root = fma(root, error, root);
  slope = fma(slope, error, slope);
  for (int step = 0; step < 2; ++step)
    root = fma(fma(root.negated(), root, scaled), slope, root);
  const Operand is_own_root = builder_.compare(v_cmp_class_f64, scaled, constant(zero_or_infinite));
  root = builder_.valu(v_ldexp_f64, {root, where(small, constant(-128), constant(0))}, 2);
  return builder_.pair(
      integers_.select(Condition::of_mask(is_own_root), halves(scaled), halves(root)));
}

/// With x = n ln(2) + r, the fraction is r + r^2 p(r), for |r| <= ln(2) / 2.
Floats::Exponential Floats::exponential(Operand x) {
  constexpr double ln2_rest = 2.3190468138462996e-17;
  const Operand whole = builder_.valu(v_rndne_f64, {times(x, f64(std::numbers::log2e))}, 2);
  Operand rest = fma(whole, f64(-std::numbers::ln2), x);
  rest = fma(whole, f64(-ln2_rest), rest);
  const Operand series = polynomial(rest, std::array{2.5060213887762926e-08, 2.762624116942324e-07,
                                                     2.7557387610782625e-06, 2.4801504686565592e-05,
                                                     0.00019841269740743686, 0.001388888893215226,
                                                     0.008333333333379862, 0.04166666666657442,
                                                     0.16666666666666605, 0.5000000000000006});
  return {fma(times(rest, rest), series, rest), builder_.valu(v_cvt_i32_f64, {whole})};
}

/// e^x - 1, for an x whose e^x is normal.
Operand Floats::expm1(Operand x) {
  const auto [fraction, exponent] = exponential(x);
  const Operand one = f64(1);
  const Operand power = builder_.valu(v_ldexp_f64, {one, exponent}, 2);
  return fma(power, fraction, plus(power, one.negated()));
}

Operand Floats::exp_f64(Operand x) {
  const Operand is_number = builder_.compare(v_cmp_eq_f64, x, x);
  // Beyond these bounds the result is 0 or infinite.
  const Operand raised = builder_.valu(v_max_f64, {x, f64(-746)}, 2);
  const auto [fraction, exponent] = exponential(builder_.valu(v_min_f64, {raised, f64(710)}, 2));
  const Operand power = builder_.valu(v_ldexp_f64, {plus(fraction, f64(1)), exponent}, 2);
  return builder_.pair({power.slice(0), where(is_number, power.slice(1), constant(-1))});
}

/// t / (t + 2) with t = e^(2|x|) - 1, which has rounded to 1 by 20.
Operand Floats::tanh_f64(Operand x) {
  x = builder_.in_vector(x);
  const Operand bounded = builder_.valu(v_min_f64, {x.absolute(), f64(20)}, 2);
  const Operand grown = expm1(plus(bounded, bounded));
  return odd_in(x, divide(grown, plus(grown, f64(2))));
}

/// 1 - e^-(|x| + |x| p(|x|)), which has rounded to 1 by 6.
Operand Floats::erf_f64(Operand x) {
  x = builder_.in_vector(x);
  const Operand bounded = builder_.valu(v_min_f64, {x.absolute(), f64(6)}, 2);
  const Operand series = polynomial(
      bounded, std::array{1.1697874043000195e-14, -4.714652932576772e-13,  8.648034020446417e-12,
                          -9.466988612974928e-11, 6.748943678912377e-10,   -3.118675069231513e-09,
                          7.638197209917294e-09,  8.836392958449813e-09,   -1.7526312875778602e-07,
                          8.560236773949461e-07,  -2.4333850992443696e-06, 3.5690680724411768e-06,
                          2.7916767771824414e-06, -2.9320439846953443e-05, 6.428825851321996e-05,
                          2.5955949243163475e-05, -0.0005901470420032057,  0.0016962105793643333,
                          -0.0002091952373501697, -0.019128446962455796,   0.10277260330003253,
                          0.636619772367612,      0.1283791670955125});
  return odd_in(x, expm1(fma(bounded.negated(), series, bounded.negated())));
}

} // namespace amdgpu
