// Unsigned division, for which the hardware has no instruction. The multipliers for constants are
// those of Granlund and Montgomery, "Division by invariant integers using multiplication" (1994).
#include "integers.hpp"

namespace amdgpu {
namespace {

using Huge = unsigned __int128;

/// 2^power / divisor, rounded up.
Huge multiplier(int power, uint64_t divisor) { return ((Huge{1} << power) - 1) / divisor + 1; }

int log2_up(uint64_t value) { return static_cast<int>(std::bit_width(value - 1)); }

} // namespace

Wide Integers::divide(Wide a, uint64_t most_a, Wide b, uint64_t most_b) {
  const bool is_narrow = std::max(most_a, most_b) <= UINT32_MAX;
  if (!b.is_constant())
    return is_narrow ? Wide{divide_by_reciprocal(a.low, b.low), constant(0)}
                     : divide_bit_by_bit(a, b);
  if (b.bits() <= 1 || std::has_single_bit(b.bits()))
    return shift(Shift::right, a, constant(std::countr_zero(b.bits())));
  return is_narrow ? Wide{divide_by_constant(a.low, most_a, b.low.value), constant(0)}
                   : divide_by_constant(a, b.bits());
}

Operand Integers::divide_by_constant(Operand a, uint64_t most, uint32_t divisor) {
  const int bits = log2_up(divisor);
  for (int extra = 0; extra < bits; ++extra) {
    const Huge factor = multiplier(32 + extra, divisor);
    const Huge scale = Huge{1} << (32 + extra);
    if ((factor * divisor - scale) * most < scale)
      return shift(Shift::right, multiply_high(a, constant(static_cast<int64_t>(factor))),
                   constant(extra));
  }
  // The multiplier needs 33 bits. Its top bit adds `a` itself, halved so as not to overflow.
  const Operand part =
      multiply_high(a, constant(static_cast<int64_t>(multiplier(32 + bits, divisor))));
  const Operand half = add(shift(Shift::right, subtract(a, part), constant(1)), part);
  return shift(Shift::right, half, constant(bits - 1));
}

/// Rodeheffer, "Software integer division" (2008): an estimate of 2^32 / b from below and one
/// Newton step give a quotient that is at most 2 too small.
Operand Integers::divide_by_reciprocal(Operand a, Operand b) {
  const Operand inverse = builder_.valu(v_rcp_f32, {builder_.valu(v_cvt_f32_u32, {b})});
  const Operand scaled = builder_.valu(v_mul_f32, {real(0x1p32F - 512), inverse});
  Operand estimate = builder_.valu(v_cvt_u32_f32, {scaled});
  if (b.is_scalar())
    estimate = builder_.in_scalar(estimate);
  const Operand error = multiply(subtract(constant(0), b), estimate);
  estimate = add(estimate, multiply_high(estimate, error));

  Operand quotient = multiply_high(a, estimate);
  Operand rest = subtract(a, multiply(quotient, b));
  for (int step = 0; step < 2; ++step) {
    const Condition too_small = compare(Relation::less_equal, b, rest);
    const Wide next{add(quotient, constant(1)), subtract(rest, b)};
    quotient = select(too_small, next.low, quotient);
    rest = select(too_small, next.high, rest);
  }
  return quotient;
}

Wide Integers::divide_by_constant(Wide a, uint64_t divisor) {
  const int bits = log2_up(divisor);
  const Wide factor = wide_constant(static_cast<uint64_t>(multiplier(63 + bits, divisor)));
  const auto widened = [](Operand word) { return Wide{word, constant(0)}; };
  // The upper half of the 128-bit product, by long multiplication.
  const Wide first = multiply_add(a.high, factor.low, widened(multiply_high(a.low, factor.low)));
  const Wide second = multiply_add(a.low, factor.high, widened(first.low));
  const Wide upper = multiply_add(a.high, factor.high, widened(first.high));
  return shift(Shift::right, add(upper, widened(second.high)), constant(bits - 1));
}

/// The dividend leaves a register at the top while the quotient enters it at the bottom.
Wide Integers::divide_bit_by_bit(Wide a, Wide b) {
  const File file = a.is_scalar() && b.is_scalar() ? File::scalar : File::vector;
  const Operand digits = builder_.fresh(file, 2);
  const Operand rest = builder_.fresh(file, 2);
  const Operand steps = builder_.in_file(File::scalar, constant(64));
  builder_.copy(digits, a);
  builder_.copy(rest, constant(0));
  const auto shifted_in = [&](Operand pair, Operand bit) {
    const Wide doubled = shift(Shift::left, halves(pair), constant(1));
    return Wide{logic(Logic::either, doubled.low, bit), doubled.high};
  };

  const size_t loop = builder_.start_block();
  const Wide longer = shifted_in(rest, shift(Shift::right, digits.slice(1), constant(31)));
  const Condition fits = compare(Relation::less_equal, b, longer);
  builder_.copy(rest, select(fits, subtract(longer, b), longer));
  builder_.copy(digits, shifted_in(digits, select(fits, constant(1), constant(0))));
  builder_.copy(steps, subtract(steps, constant(1)));
  set_scc(compare(Relation::not_equal, steps, constant(0)));
  builder_.branch(s_cbranch_scc1, loop);
  return halves(digits);
}

} // namespace amdgpu
