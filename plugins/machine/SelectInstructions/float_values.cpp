// Floating-point expressions, and conversions. No product is fused with a sum, so that results
// agree with the interpreter's to the bit.
#include "values.hpp"

#include <wavesmith/draft/widening.hpp>
#include <wavesmith/functions.hpp>

#include <cmath>

namespace amdgpu {

using namespace wavesmith;

Operand Values::number(Expr expr) {
  if (expr.opcode() == WS_NEG)
    return number(expr.operand(0)).negated();
  if (expr.opcode() == WS_ABS)
    return number(expr.operand(0)).absolute();
  return expr.type() == WS_F64 ? builder_.pair(wide(expr)) : word(expr);
}

Operand Values::float_value(Expr expr) {
  const ws_opcode opcode = expr.opcode();
  if (opcode == WS_CONVERT)
    return convert_to_float(expr);
  if (expr.type() != WS_F64 && expr.type() != WS_F32)
    unsupported(expr);
  if (opcode == WS_CALL)
    return call(expr);
  if (opcode == WS_SCALE)
    return scale(expr.operand(0), expr.operand(1));
  if (const Expr cheaper = against_a_number(expr))
    return number(cheaper);
  std::vector<Operand> operands;
  add_operands(expr, operands);
  return floats_.plain(floats_.apply(opcode, expr.type(), operands));
}

Operand Values::call(Expr expr) {
  const Value function = function_of(expr).second;
  if (!function["instruction"] || expr.type() != WS_F32)
    return floats_.plain(number(expanded(expr)));
  std::vector sources{word(expr.operand(1))};
  if (function["arity"].integer() == 2)
    sources.push_back(word(expr.operand(2)));
  return builder_.in_vector(builder_.named(function["instruction"].string(), true, sources));
}

/// A nest of maxima, or of minima, gives all of its operands at once.
void Values::add_operands(Expr expr, std::vector<Operand>& operands) {
  constexpr size_t most_at_once = 16;
  const ws_opcode opcode = expr.opcode();
  const bool nests =
      opcode == WS_MIN || opcode == WS_MAX || opcode == WS_MIN_NAN || opcode == WS_MAX_NAN;
  for (const Expr operand : expr.operands())
    if (nests && operand.opcode() == opcode && !survey_.is_shared(operand) &&
        operands.size() < most_at_once)
      add_operands(operand, operands);
    else
      operands.push_back(number(operand));
}

/// A comparison with NaN is false, so a select that keeps `x` unless a number beats it passes a NaN
/// on. Empty for anything but such a min_nan or max_nan, and where one instruction does it.
Expr Values::against_a_number(Expr expr) const {
  const ws_opcode opcode = expr.opcode();
  if ((opcode != WS_MIN_NAN && opcode != WS_MAX_NAN) ||
      (expr.type() == WS_F32 && builder_.processor().has_maximum3))
    return {};
  for (const size_t i : {0, 1}) {
    const Expr bound = expr.operand(i);
    const Expr x = expr.operand(1 - i);
    if (bound.opcode() == WS_LITERAL && !std::isnan(bound.node().literal.real))
      return wavesmith::select(opcode == WS_MIN_NAN ? less(bound, x) : less(x, bound), bound, x);
  }
  return {};
}

/// v_mul_legacy_f32 would not do: it also gives 0 where the factor is NaN and the value is 0.
Operand Values::scale(Expr factor, Expr value) {
  const auto test = [&] {
    return Wide{integers_.mask(compare_floats(Relation::not_equal, factor, factor.like(0)))};
  };
  const Condition is_nonzero = Condition::of_mask(remembered(Key::nonzero, factor, test).low);
  if (factor.type() == WS_F32)
    return integers_.select(is_nonzero, builder_.valu(v_mul_f32, {number(factor), number(value)}),
                            constant(0));
  const Operand product = builder_.valu(v_mul_f64, {number(factor), number(value)}, 2);
  return builder_.pair(integers_.select(is_nonzero, halves(product), wide_constant(0)));
}

Condition Values::compare_floats(Relation relation, Expr a, Expr b) {
  const bool is_double = a.type() == WS_F64;
  const Operand x = bit_size(a.type()) >= 32 ? number(a) : as_f32(a, false);
  const Operand y = bit_size(b.type()) >= 32 ? number(b) : as_f32(b, false);
  const Opcode family = is_double ? v_cmp_lt_f64 : v_cmp_lt_f32;
  return Condition::of_mask(builder_.compare(nth(family, static_cast<int>(relation)), x, y));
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
  return formats_.round(expr.type(), as_f32(expr.operand(0), true));
}

Operand Values::as_f32(Expr expr, bool is_rounded_again) {
  const ws_type type = expr.type();
  if (type == WS_F32 || type == WS_TF32)
    return word(expr);
  if (type != WS_BOOL && bit_size(type) < 32 && (is_float(type) || expr.opcode() == WS_REFERENCE))
    return formats_.to_f32(type, piece(expr));
  // Narrow integers become floats straight from where they lie.
  if (!is_float(type) && reads_narrow_tile(expr) && holds_exactly(WS_F32, expr)) {
    if (const Expr narrow = unwidened(expr); narrow != expr)
      return as_f32(narrow, false);
    if (expr.opcode() == WS_SUB && holds_exactly(WS_F32, expr.operand(0)) &&
        holds_exactly(WS_F32, expr.operand(1)))
      return builder_.valu(v_sub_f32,
                           {as_f32(expr.operand(0), false), as_f32(expr.operand(1), false)});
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

/// To i32 and narrower types, which saturate. So do the instructions that convert floats.
Operand Values::convert_to_narrow_integer(Expr expr) {
  const Expr from = expr.operand(0);
  const int64_t least = least_integer(expr.type());
  const int64_t most = largest_integer(expr.type());
  if (!is_float(from.type())) {
    const Expr index = convert(WS_I64, from);
    const bool fits = Range(from).min >= least && Range(from).max <= most;
    return word(fits ? from : minimum(maximum(index, least), most));
  }
  const Operand whole =
      from.type() == WS_F64
          ? builder_.valu(v_cvt_i32_f64, {builder_.valu(v_rndne_f64, {number(from)}, 2)})
          : builder_.valu(v_cvt_i32_f32, {builder_.valu(v_rndne_f32, {as_f32(from, false)})});
  if (expr.type() == WS_I32)
    return whole;
  return integers_.minimum(integers_.maximum(whole, constant(least), Sign::is_signed),
                           constant(most), Sign::is_signed);
}

} // namespace amdgpu
