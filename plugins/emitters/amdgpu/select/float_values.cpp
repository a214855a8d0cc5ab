// Floating-point expressions, and conversions. No product is fused with a sum, so that results
// agree with the interpreter's to the bit.
#include "values.hpp"

namespace amdgpu {

using namespace wavesmith;

Operand Values::number(Expr expr) {
  return expr.type() == WS_F64 ? builder_.pair(wide(expr)) : word(expr);
}

Operand Values::float_value(Expr expr) {
  const ws_opcode opcode = expr.opcode();
  if (opcode == WS_CONVERT)
    return convert_to_float(expr);
  const bool is_double = expr.type() == WS_F64;
  if (!is_double && expr.type() != WS_F32)
    unsupported(expr);
  if (opcode == WS_SCALE)
    return scale(expr.operand(0), expr.operand(1));
  if (opcode == WS_MIN_NAN || opcode == WS_MAX_NAN)
    return extreme_or_nan(expr);

  const Operand a = number(expr.operand(0));
  const Operand b = expr.node().arity > 1 ? number(expr.operand(1)) : a;
  const auto apply = [&](Opcode single, Opcode twice) {
    return builder_.valu(is_double ? twice : single, {a, b}, a.count);
  };
  const auto change_sign = [&](Logic how, int32_t bits) {
    if (!is_double)
      return integers_.logic(how, a, constant(bits));
    const Wide value = wide(expr.operand(0));
    const Wide changed{value.low, integers_.logic(how, value.high, constant(bits))};
    return builder_.pair_in(changed.is_scalar() ? File::scalar : File::vector, changed);
  };
  switch (opcode) {
  case WS_NEG: return change_sign(Logic::differ, INT32_MIN);
  case WS_ABS: return change_sign(Logic::both, INT32_MAX);
  case WS_SQRT: return is_double ? floats_.sqrt_f64(a) : floats_.sqrt(a);
  case WS_EXP: return is_double ? floats_.exp_f64(a) : floats_.exp(a);
  case WS_TANH: return is_double ? floats_.tanh_f64(a) : floats_.tanh(a);
  case WS_ERF: return is_double ? floats_.erf_f64(a) : floats_.erf(a);
  case WS_ADD: return apply(v_add_f32, v_add_f64);
  case WS_SUB:
    return is_double ? builder_.valu(v_add_f64, {a, b.negated()}, 2)
                     : builder_.valu(v_sub_f32, {a, b});
  case WS_MUL: return apply(v_mul_f32, v_mul_f64);
  case WS_DIV: return floats_.divide(a, b);
  case WS_MIN: return apply(v_min_f32, v_min_f64);
  case WS_MAX: return apply(v_max_f32, v_max_f64);
  default: unsupported(expr);
  }
}

/// A comparison with NaN is false, so a select that keeps `b` unless `a` beats it passes on a NaN
/// in `b`. One in `a` takes a test of its own, unless `a` is a number.
Operand Values::extreme_or_nan(Expr expr) {
  const bool is_min = expr.opcode() == WS_MIN_NAN;
  Expr a = expr.operand(0);
  Expr b = expr.operand(1);
  if (b.opcode() == WS_LITERAL)
    std::swap(a, b);
  if (expr.type() == WS_F32 && builder_.processor().has_maximum3) {
    const auto [x, y] = words(a, b);
    return builder_.valu(is_min ? v_minimum3_f32 : v_maximum3_f32, {x, y, y});
  }
  const Expr chosen = wavesmith::select(is_min ? less(a, b) : less(b, a), a, b);
  return number(wavesmith::select(equal(a, a), chosen, a));
}

/// v_mul_legacy_f32 would not do: it also gives 0 where the factor is NaN and the value is 0.
Operand Values::scale(Expr factor, Expr value) {
  const auto test = [&] {
    return Wide{integers_.mask(compare_floats(Relation::not_equal, factor, factor.like(0)))};
  };
  const Condition is_nonzero = Condition::of_mask(remembered(Key::nonzero, factor, test).low);
  if (factor.type() == WS_F32)
    return integers_.select(is_nonzero, builder_.valu(v_mul_f32, {word(factor), word(value)}),
                            constant(0));
  const Operand product = builder_.valu(v_mul_f64, {number(factor), number(value)}, 2);
  return builder_.pair(integers_.select(is_nonzero, halves(product), wide_constant(0)));
}

Condition Values::compare_floats(Relation relation, Expr a, Expr b) {
  const bool is_double = a.type() == WS_F64;
  const Operand x = is_double ? number(a) : as_f32(a, false);
  const Operand y = is_double ? number(b) : as_f32(b, false);
  const Opcode family = is_double ? v_cmp_lt_f64 : v_cmp_lt_f32;
  return Condition::of_mask(builder_.compare(nth(family, static_cast<int>(relation)), x, y));
}

void Values::require_format(ws_type type) const {
  const Processor& processor = builder_.processor();
  const auto& [fp8, bf8] = processor.fp8_types;
  const std::string_view name = type_name(type);
  if (is_fp8(type) && name != fp8 && name != bf8)
    refuse("{} cannot convert to or from {}{}: {}", processor.name, name,
           fp8.empty() ? "" : fmt::format("; its 8-bit floats are {} and {}", fp8, bf8),
           op_.text());
}

Operand Values::convert_to_float(Expr expr) {
  const Expr from = expr.operand(0);
  switch (expr.type()) {
  case WS_F64: return as_f64(from);
  case WS_F32: return as_f32(from, false);
  default: return Packer(builder_).word(convert_to_narrow_float(expr));
  }
}

Piece Values::convert_to_narrow_float(Expr expr) {
  require_format(expr.type());
  return formats_.round(expr.type(), as_f32(expr.operand(0), true));
}

Operand Values::as_f32(Expr expr, bool is_rounded_again) {
  const ws_type type = expr.type();
  if (type == WS_F32)
    return word(expr);
  if (type >= WS_F16 || (type == WS_I8 && expr.opcode() == WS_REFERENCE)) {
    require_format(type);
    return formats_.to_f32(type, piece(expr));
  }
  if (type != WS_F64) {
    const Range range(expr);
    const bool is_exact = range.min >= -(1 << 24) && range.max <= 1 << 24;
    if (is_exact || (range.fits_word() && !is_rounded_again))
      return builder_.valu(range.min < 0 ? v_cvt_f32_i32 : v_cvt_f32_u32, {word(expr)});
  }
  return is_rounded_again ? floats_.to_f32_sticky(as_f64(expr))
                          : builder_.valu(v_cvt_f32_f64, {as_f64(expr)});
}

Operand Values::as_f64(Expr expr) {
  if (expr.type() == WS_F64)
    return builder_.in_vector(number(expr));
  if (is_float(expr.type()))
    return builder_.valu(v_cvt_f64_f32, {as_f32(expr, false)}, 2);
  if (!Range(expr).fits_word())
    return floats_.from_i64(wide(expr));
  return builder_.valu(Range(expr).min < 0 ? v_cvt_f64_i32 : v_cvt_f64_u32, {word(expr)}, 2);
}

/// To i32 or i8, which saturate. So do the instructions that convert floats.
Operand Values::convert_to_narrow_integer(Expr expr) {
  const Expr from = expr.operand(0);
  const int64_t most = expr.type() == WS_I8 ? INT8_MAX : INT32_MAX;
  if (!is_float(from.type())) {
    const Expr index = convert(WS_I64, from);
    const bool fits = Range(from).min >= -most - 1 && Range(from).max <= most;
    return word(fits ? from : minimum(maximum(index, -most - 1), most));
  }
  const Operand whole =
      from.type() == WS_F64
          ? builder_.valu(v_cvt_i32_f64, {builder_.valu(v_rndne_f64, {number(from)}, 2)})
          : builder_.valu(v_cvt_i32_f32, {builder_.valu(v_rndne_f32, {as_f32(from, false)})});
  if (expr.type() == WS_I32)
    return whole;
  return integers_.minimum(integers_.maximum(whole, constant(INT8_MIN), Sign::is_signed),
                           constant(INT8_MAX), Sign::is_signed);
}

} // namespace amdgpu
