#include "floats.hpp"

#include <wavesmith/draft/approximations.hpp>

#include <numbers>

namespace amdgpu {

namespace fits = wavesmith::approximations;

Operand Floats::fma(Operand a, Operand b, Operand c) {
  return builder_.valu(a.count == 2 ? v_fma_f64 : v_fma_f32, {a, b, c}, a.count);
}

Operand Floats::where(Operand mask, Operand yes, Operand no) {
  return builder_.valu(v_cndmask_b32, {no, yes, mask});
}

/// NaN stays NaN.
Operand Floats::clamp(Operand x, float least, float most) {
  const Operand is_number = builder_.compare(v_cmp_eq_f32, x, x);
  const Operand raised = builder_.valu(v_max_f32, {real(least), x});
  return where(is_number, builder_.valu(v_min_f32, {real(most), raised}), x);
}

Operand Floats::with_sign(Operand magnitude, Operand of) {
  return builder_.valu(v_bfi_b32, {constant(INT32_MAX), magnitude, of});
}

Operand Floats::f64(double value) {
  return builder_.pair(wide_constant(std::bit_cast<uint64_t>(value)));
}

Operand Floats::polynomial(Operand x, std::span<const double> coefficients) {
  const auto number = [&](double value) {
    return x.count == 2 ? f64(value) : real(static_cast<float>(value));
  };
  Operand sum = number(coefficients.front());
  for (const double coefficient : coefficients.subspan(1))
    sum = fma(sum, x, number(coefficient));
  return sum;
}

/// Newton's iteration between the instructions that the hardware has for it: v_div_scale keeps the
/// steps from overflowing, v_div_fmas undoes that, and v_div_fixup settles the special cases.
Operand Floats::divide(Operand a, Operand b) {
  const int width = a.count;
  const bool is_double = width == 2;
  const Opcode scale = is_double ? v_div_scale_f64 : v_div_scale_f32;
  a = builder_.in_vector(a);
  b = builder_.in_vector(b);
  const Operand one = is_double ? f64(1) : real(1);
  const Operand divisor = builder_.valu_with_carry(scale, vcc, {b, b, a}, width);
  Operand inverse = builder_.valu(is_double ? v_rcp_f64 : v_rcp_f32, {divisor}, width);
  const Operand dividend = builder_.valu_with_carry(scale, vcc, {a, b, a}, width);
  for (int step = 0; step < width; ++step)
    inverse = fma(fma(divisor.negated(), inverse, one), inverse, inverse);
  Operand quotient = builder_.valu(is_double ? v_mul_f64 : v_mul_f32, {dividend, inverse}, width);
  if (!is_double)
    quotient = fma(fma(divisor.negated(), quotient, dividend), inverse, quotient);
  const Operand rest = fma(divisor.negated(), quotient, dividend);
  quotient = builder_.valu(nth(scale, 1), {rest, inverse, quotient}, width);
  return builder_.valu(nth(scale, 2), {quotient, b, a}, width);
}

/// The instruction takes denormals for 0, so small numbers are scaled up first.
Operand Floats::sqrt(Operand x) {
  const Operand small = builder_.compare(v_cmp_lt_f32, x, real(0x1p-96F));
  const Operand scaled = builder_.valu(v_ldexp_f32, {x, where(small, constant(32), constant(0))});
  const Operand root = builder_.valu(v_sqrt_f32, {scaled});
  return builder_.valu(v_ldexp_f32, {root, where(small, constant(-16), constant(0))});
}

/// 2^(x * log2(e)), with the product in two parts and its whole part applied exactly.
Operand Floats::exp(Operand x) {
  constexpr float log2e = std::numbers::log2e_v<float>;
  constexpr auto log2e_rest = static_cast<float>(std::numbers::log2e - log2e);
  // Beyond these bounds the result is 0 or infinite.
  const Operand bounded = clamp(x, -105, 90);
  const Operand whole =
      builder_.valu(v_rndne_f32, {builder_.valu(v_mul_f32, {real(log2e), bounded})});
  const Operand fraction =
      fma(bounded, real(log2e_rest), fma(bounded, real(log2e), whole.negated()));
  const Operand power = builder_.valu(v_exp_f32, {fraction});
  const Operand exponent = builder_.valu(v_cvt_i32_f32, {whole});
  return builder_.valu(v_ldexp_f32, {power, exponent});
}

/// Near 0, x + x^3 * p(x^2). Further out, 1 - 2 / (e^(2|x|) + 1).
Operand Floats::tanh(Operand x) {
  x = builder_.in_vector(x);
  const Operand is_near = builder_.compare(v_cmp_lt_f32, x.absolute(), real(fits::tanh_near_limit));
  const Operand square = builder_.valu(v_mul_f32, {x, x});
  const Operand series = polynomial(square, fits::tanh_near);
  const Operand near = fma(builder_.valu(v_mul_f32, {square, series}), x, x);

  const Operand doubled =
      builder_.valu(v_mul_f32, {real(2 * std::numbers::log2e_v<float>), x.absolute()});
  const Operand sum = builder_.valu(v_add_f32, {real(1), builder_.valu(v_exp_f32, {doubled})});
  const Operand far = fma(builder_.valu(v_rcp_f32, {sum}), real(-2), real(1));
  return with_sign(where(is_near, near, far), x);
}

/// Below 1, x + x * p(x^2). From there, 1 - 2^q(|x| - 1), which has rounded to 1 by 4.
Operand Floats::erf(Operand x) {
  x = builder_.in_vector(x);
  const Operand is_far = builder_.compare(v_cmp_le_f32, real(1), x.absolute());
  const Operand series = polynomial(builder_.valu(v_mul_f32, {x, x}), fits::erf_near);
  const Operand near = fma(series, x, x);

  const Operand bounded = builder_.valu(v_min_f32, {real(fits::erf_far_limit), x.absolute()});
  const Operand logarithm =
      polynomial(builder_.valu(v_add_f32, {real(-1), bounded}), fits::erf_far);
  const Operand far = builder_.valu(v_sub_f32, {real(1), builder_.valu(v_exp_f32, {logarithm})});
  return where(is_far, with_sign(far, x), near);
}

Operand Floats::to_f32_sticky(Operand pair) {
  const Operand nearest = builder_.valu(v_cvt_f32_f64, {pair});
  const Operand back = builder_.valu(v_cvt_f64_f32, {nearest}, 2);
  const Operand grew = builder_.compare(v_cmp_lt_f64, pair.absolute(), back.absolute());
  const Operand exact = builder_.compare(v_cmp_eq_f64, pair, back);
  const Operand truncated = integers_.add(nearest, where(grew, constant(-1), constant(0)));
  return where(exact, nearest, integers_.logic(Logic::either, truncated, constant(1)));
}

Wide Floats::to_i64(Operand pair) {
  const Condition is_number = Condition::of_mask(builder_.compare(v_cmp_eq_f64, pair, pair));
  Operand whole = builder_.valu(v_rndne_f64, {pair}, 2);
  whole = builder_.valu(v_max_f64, {whole, f64(-0x1p63)}, 2);
  whole = builder_.valu(v_min_f64, {whole, f64(0x1p63 - 1024)}, 2);
  const Operand high =
      builder_.valu(v_floor_f64, {builder_.valu(v_mul_f64, {whole, f64(0x1p-32)}, 2)}, 2);
  const Operand low = fma(high, f64(-0x1p32), whole);
  const Wide result{builder_.valu(v_cvt_u32_f64, {low}), builder_.valu(v_cvt_i32_f64, {high})};
  return integers_.select(is_number, result, wide_constant(0));
}

Operand Floats::from_i64(Wide value) {
  const Operand high = builder_.valu(v_cvt_f64_i32, {value.high}, 2);
  const Operand low = builder_.valu(v_cvt_f64_u32, {value.low}, 2);
  return fma(high, f64(0x1p32), low);
}

} // namespace amdgpu
