// The low 32 bits of + - * << & | ^ depend only on the low 32 bits of their operands. The other
// operations work in 32 bits if their operands' ranges fit, and else in 64.
#include "values.hpp"

#include <tuple>

namespace amdgpu {

using namespace wavesmith;

namespace {

std::optional<int> log2_of(Expr expr) {
  const int64_t value = expr.constant().value_or(0);
  if (value <= 0 || !std::has_single_bit(static_cast<uint64_t>(value)))
    return std::nullopt;
  return std::countr_zero(static_cast<uint64_t>(value));
}

bool fits_24_bits(Expr expr) { return Range(expr).min >= 0 && Range(expr).max < 1 << 24; }
bool is_word_shift(Expr amount) { return Range(amount).min >= 0 && Range(amount).max < 32; }
Logic logic_of(ws_opcode opcode) { return static_cast<Logic>(opcode - WS_AND); }

/// How both operands fit 32 bits, if they do.
std::optional<Sign> common_sign(Expr a, Expr b) {
  if (Range(a).fits_unsigned() && Range(b).fits_unsigned())
    return Sign::is_unsigned;
  if (Range(a).fits_signed() && Range(b).fits_signed())
    return Sign::is_signed;
  return std::nullopt;
}

uint64_t largest_magnitude(Range range) {
  const uint64_t below = range.min < 0 ? -static_cast<uint64_t>(range.min) : 0;
  return std::max<uint64_t>(below, std::max<int64_t>(range.max, 0));
}

Expr without_ceiling(Expr a, Expr b) {
  if (a.type() == WS_I64 && Range(b).min > 0 && Range(a).max <= INT64_MAX - Range(b).max)
    return (a + (b - 1)) / b;
  return a / b + convert(a.type(), not_equal(a % b, 0));
}

} // namespace

/// A product that can become a part of the sum that uses it, with no work done twice.
std::optional<Values::Product> Values::fusable_product(Expr expr) {
  if (expr.opcode() != WS_MUL && expr.opcode() != WS_SHL)
    return std::nullopt;
  const Expr a = expr.operand(0);
  const Expr b = expr.operand(1);
  if (survey_.is_shared(expr) && (a.node().arity > 0 || b.node().arity > 0))
    return std::nullopt;
  if (expr.opcode() == WS_SHL) {
    const int64_t amount = b.constant().value_or(-1);
    return amount >= 0 && amount < 32 ? std::optional(Product{a, {}, static_cast<int>(amount)})
                                      : std::nullopt;
  }
  if (const auto shift = log2_of(b); shift && *shift < 32)
    return Product{a, {}, *shift};
  return expr.time() == WS_LANE ? std::optional(Product{a, b}) : std::nullopt;
}

Operand Values::sum_word(Expr a, Expr b) {
  for (const auto& [term, rest] : {std::pair(b, a), std::pair(a, b)}) {
    const std::optional<Product> product = fusable_product(term);
    if (product && !product->other) {
      const auto [x, y] = words(product->factor, rest);
      return integers_.shift_add(x, product->shift, y);
    }
    if (product && fits_24_bits(product->factor) && fits_24_bits(product->other))
      return builder_.valu(v_mad_u32_u24,
                           {word(product->factor), word(product->other), word(rest)});
  }
  if (a.opcode() == WS_ADD && a.time() == WS_LANE && !survey_.is_shared(a) && !b.constant() &&
      !fusable_product(a.operand(0)) && !fusable_product(a.operand(1)))
    return builder_.valu(v_add3_u32, {word(a.operand(0)), word(a.operand(1)), word(b)});
  const auto [x, y] = words(a, b);
  return integers_.add(x, y);
}

Operand Values::product_word(Expr a, Expr b) {
  const auto [x, y] = words(a, b);
  if (!(x.is_scalar() && y.is_scalar()) && fits_24_bits(a) && fits_24_bits(b) && !log2_of(b))
    return builder_.valu(v_mul_u32_u24, {x, y});
  return integers_.multiply(x, y);
}

/// For << and >>, and for division by a power of two.
Operand Values::shift_word(Expr expr) {
  const Expr a = expr.operand(0);
  const Expr b = expr.operand(1);
  const Expr amount = expr.opcode() == WS_DIV ? b.like(log2_of(b).value_or(0)) : b;
  const bool is_left = expr.opcode() == WS_SHL;
  if (!is_word_shift(amount) || !(is_left || Range(a).fits_word()))
    return full(expr).low;
  const auto [x, by] = words(a, amount);
  if (is_left)
    return integers_.shift(Shift::left, x, by);
  return integers_.shift(Range(a).min < 0 ? Shift::right_signed : Shift::right, x, by);
}

Operand Values::bit_width(Expr operand) {
  const Wide value = wide(operand);
  Operand width = integers_.bit_width(value.low);
  if (!Range(operand).fits_word()) {
    const Condition is_short = integers_.compare(Relation::equal, value.high, constant(0));
    width = integers_.select(is_short, width,
                             integers_.add(integers_.bit_width(value.high), constant(32)));
  }
  if (Range(operand).min >= 0)
    return width;
  return integers_.select(
      integers_.compare(Relation::less, value.high, constant(0), Sign::is_signed), constant(0),
      width);
}

Operand Values::integer_word(Expr expr) {
  const ws_opcode opcode = expr.opcode();
  const Expr a = expr.operand(0);
  const Expr b = expr.node().arity > 1 ? expr.operand(1) : a;
  const auto with_words = [&](const auto& apply) { return std::apply(apply, words(a, b)); };
  switch (opcode) {
  case WS_CONVERT:
    if (expr.type() != WS_I64)
      return convert_to_narrow_integer(expr);
    return is_float(a.type()) ? full(expr).low : word(a);
  case WS_NEG: return integers_.subtract(constant(0), word(a));
  case WS_BIT_WIDTH: return bit_width(a);
  case WS_LOOKUP: return expr.type() == WS_I64 ? full(expr).low : look_up(expr).low;
  case WS_UNIFORM: return builder_.in_scalar(word(a));
  case WS_ADD: return sum_word(a, b);
  case WS_SUB: return with_words([&](Operand x, Operand y) { return integers_.subtract(x, y); });
  case WS_MUL:
  case WS_SCALE: return product_word(a, b);
  case WS_MUL_HIGH:
    return with_words([&](Operand x, Operand y) { return integers_.multiply_high(x, y); });
  case WS_DIV: return log2_of(b) ? shift_word(expr) : quotient(a, b).low;
  case WS_MOD: return remainder(a, b, false).low;
  case WS_CEIL_DIV: return word(without_ceiling(a, b));
  case WS_SHL:
  case WS_SHR: return shift_word(expr);
  case WS_AND:
  case WS_OR:
  case WS_XOR:
    return with_words(
        [&](Operand x, Operand y) { return integers_.logic(logic_of(opcode), x, y); });
  case WS_ABS:
    if (!Range(a).fits_signed())
      return full(expr).low;
    return integers_.maximum(word(a), integers_.subtract(constant(0), word(a)), Sign::is_signed);
  case WS_MIN:
  case WS_MAX:
    if (const std::optional<Sign> sign = common_sign(a, b)) {
      const auto [x, y] = words(a, b);
      return opcode == WS_MIN ? integers_.minimum(x, y, *sign) : integers_.maximum(x, y, *sign);
    }
    return full(expr).low;
  default: unsupported(expr);
  }
}

/// The operation in 64 bits, even if its result needs fewer.
Wide Values::full(Expr expr) {
  return remembered(Key::wide, expr, [&] { return integer_wide(expr); });
}

Wide Values::sum_wide(Expr a, Expr b) {
  for (const auto& [term, rest] : {std::pair(b, a), std::pair(a, b)}) {
    const std::optional<Product> product = fusable_product(term);
    if (!product || term.time() != WS_LANE)
      continue;
    if (!product->other && !Range(term).fits_word()) {
      const auto [x, y] = wides(product->factor, rest);
      return integers_.shift_add(x, product->shift, y);
    }
    if (product->other && common_sign(product->factor, product->other) == Sign::is_unsigned) {
      const auto [x, y] = words(product->factor, product->other);
      return integers_.multiply_add(x, y, wide(rest));
    }
  }
  const auto [x, y] = wides(a, b);
  return integers_.add(x, y);
}

Wide Values::product_wide(Expr a, Expr b) {
  if (common_sign(a, b) == Sign::is_signed) {
    const auto [x, y] = words(a, b);
    return {integers_.multiply(x, y), integers_.multiply_high(x, y, Sign::is_signed)};
  }
  const auto [x, y] = wides(a, b);
  return integers_.multiply(x, y);
}

Wide Values::integer_wide(Expr expr) {
  const ws_opcode opcode = expr.opcode();
  const Expr a = expr.operand(0);
  const Expr b = expr.node().arity > 1 ? expr.operand(1) : a;
  const auto with_wides = [&](const auto& apply) { return std::apply(apply, wides(a, b)); };
  switch (opcode) {
  case WS_CONVERT: return is_float(a.type()) ? floats_.to_i64(as_f64(a)) : wide(a);
  case WS_NEG: return integers_.subtract(wide_constant(0), wide(a));
  case WS_LOOKUP: return look_up(expr);
  case WS_UNIFORM: return halves(builder_.pair_in(File::scalar, wide(a)));
  case WS_ADD: return sum_wide(a, b);
  case WS_SUB: return with_wides([&](Wide x, Wide y) { return integers_.subtract(x, y); });
  case WS_MUL:
  case WS_SCALE: return product_wide(a, b);
  case WS_DIV:
    if (const auto shift = log2_of(b))
      return integers_.shift(Shift::right_signed, wide(a), constant(*shift));
    return quotient(a, b);
  case WS_MOD: return remainder(a, b, true);
  case WS_CEIL_DIV: return wide(without_ceiling(a, b));
  case WS_BIT_WIDTH:
  case WS_MUL_HIGH: return {word(expr), constant(0)};
  case WS_SHL:
  case WS_SHR: {
    const Wide x = wide(a);
    return integers_.shift(opcode == WS_SHL ? Shift::left : Shift::right_signed, x, word(b));
  }
  case WS_AND:
  case WS_OR:
  case WS_XOR:
    return with_wides([&](Wide x, Wide y) { return integers_.logic(logic_of(opcode), x, y); });
  case WS_ABS: return integers_.magnitude(wide(a));
  case WS_MIN:
  case WS_MAX: {
    const Condition is_less = compare_integers(Relation::less, a, b);
    const auto [x, y] = wides(a, b);
    return opcode == WS_MIN ? integers_.select(is_less, x, y) : integers_.select(is_less, y, x);
  }
  default: unsupported(expr);
  }
}

Wide Values::zero_if_zero(Expr divisor, Wide value) {
  if (Range(divisor).min > 0 || Range(divisor).max < 0)
    return value;
  return integers_.select(compare_integers(Relation::equal, divisor, divisor.like(0)),
                          wide_constant(0), value);
}

Wide Values::quotient(Expr a, Expr b) {
  // A remainder often stands beside its quotient, and then uses both operands a second time.
  const bool is_shared = survey_.is_shared(a) && (survey_.is_shared(b) || b.constant());
  return remembered({Key::quotient, a.raw().id, b.raw().id}, is_shared, [&] {
    if (Range(a).min < 0 || Range(b).min < 0)
      return zero_if_zero(b, signed_quotient(a, b));
    const auto [x, y] = wides(a, b);
    return zero_if_zero(b, integers_.divide(x, Range(a).max, y, Range(b).max));
  });
}

/// Rounding down means rounding the magnitude up where the signs differ.
Wide Values::signed_quotient(Expr a, Expr b) {
  const auto [x, y] = wides(a, b);
  const Wide dividend = integers_.magnitude(x);
  const Wide divisor = integers_.magnitude(y);
  const Wide size =
      integers_.divide(dividend, largest_magnitude(Range(a)), divisor, largest_magnitude(Range(b)));
  const Condition is_exact =
      integers_.compare(Relation::equal, integers_.multiply(size, divisor), dividend);
  const Wide negative =
      integers_.subtract(integers_.select(is_exact, wide_constant(0), wide_constant(-1)), size);
  const Operand signs = integers_.logic(Logic::differ, x.high, y.high);
  return integers_.select(integers_.compare(Relation::less, signs, constant(0), Sign::is_signed),
                          negative, size);
}

Wide Values::remainder(Expr a, Expr b, bool is_wide) {
  const auto operand = [&](Expr expr) { return is_wide ? wide(expr) : Wide{word(expr)}; };
  const Wide x = operand(a);
  const Wide y = operand(b);
  if (const auto shift = log2_of(b))
    return integers_.logic(Logic::both, x, wide_constant((uint64_t{1} << *shift) - 1));
  const Wide whole = quotient(a, b);
  if (is_wide)
    return zero_if_zero(b, integers_.subtract(x, integers_.multiply(whole, y)));
  return zero_if_zero(b, {integers_.subtract(x.low, integers_.multiply(whole.low, y.low))});
}

} // namespace amdgpu
