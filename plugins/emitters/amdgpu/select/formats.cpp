#include "formats.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <cfloat>

namespace amdgpu {
namespace {

std::array<Piece, 2> both_halves(Operand word) { return {{{word, 0}, {word, 16}}}; }

} // namespace

Opcode Formats::for_format(Opcode family, ws_type type) const {
  const auto& names = builder_.processor().fp8_types;
  return nth(family, static_cast<int>(std::ranges::find(names, wavesmith::type_name(type)) -
                                      names.begin()));
}

/// SDWA numbers the bytes of a source from 0, and its halves from 4.
Operand Formats::convert_part(Opcode opcode, Piece value, int bits, int width) {
  Operand source = builder_.in_vector(value.word);
  source.modifiers = opcode == v_cvt_f32_i32_sdwa ? sign_extends : 0;
  const Operand result = builder_.fresh(File::vector, width);
  builder_.emit({opcode, {result, source}}).source_part =
      static_cast<uint8_t>(value.bit / bits + (bits == 16 ? 4 : 0));
  return result;
}

Operand Formats::to_f32(ws_type from, Piece value) {
  const auto [word, bit, shift] = value;
  switch (from) {
  case WS_I8: return convert_part(v_cvt_f32_i32_sdwa, value, 8);
  case WS_F16:
    return bit == 0 ? builder_.valu(v_cvt_f32_f16, {builder_.in_vector(word)})
                    : convert_part(v_cvt_f32_f16_sdwa, value, 16);
  case WS_BF16:
    return bit == 0 ? integers_.shift(Shift::left, word, constant(16))
                    : integers_.logic(Logic::both, word, constant(0xffff0000));
  case WS_E2M1: {
    // With its exponent at the low end of an f32's, its subnormal is one of the f32's too.
    const Operand at_top = integers_.shift(Shift::left, word, constant(28 - bit));
    const Operand tiny =
        integers_.logic(Logic::both, integers_.shift(Shift::right_signed, at_top, constant(6)),
                        constant(0x81c00000));
    return builder_.valu(v_mul_f32, {real(0x1p126F), tiny});
  }
  case WS_E8M0: {
    // Code 0 is a subnormal f32. Code 255 is infinite at first, and its product with 0 is NaN.
    const Operand code = builder_.valu(v_bfe_u32, {word, constant(bit), constant(8)});
    const Operand power = integers_.maximum(integers_.shift(Shift::left, code, constant(23)),
                                            real(0x1p-127F), Sign::is_unsigned);
    return builder_.valu(v_fma_f32, {power, real(0), power});
  }
  // Like LLVM, this never uses the form without SDWA on gfx942.
  default: return convert_part(for_format(v_cvt_f32_fp8_sdwa, from), value, 8);
  }
}

std::array<Piece, 2> Formats::widen_pair(ws_type from, ws_type to, std::array<Piece, 2> values) {
  const auto [low, high] = values;
  const int bits = 2 * wavesmith::bit_size(from);
  const bool is_pair = from != WS_I8 && low.word == high.word && low.bit % bits == 0 &&
                       high.bit == low.bit + bits / 2;
  if (is_pair && builder_.processor().has_packed_conversions) {
    // The number of the pair is spread over the op_sel bits of both sources.
    Operand source = builder_.in_vector(low.word);
    Operand scale = real(1);
    source.modifiers = (low.bit / bits & 1) != 0 ? op_sel : 0;
    scale.modifiers = (low.bit / bits & 2) != 0 ? op_sel : 0;
    const Opcode family = to == WS_F16 ? v_cvt_scalef32_pk_f16_fp8 : v_cvt_scalef32_pk_bf16_fp8;
    return both_halves(builder_.valu(for_format(family, from), {source, scale}));
  }
  const Wide singles =
      is_pair && is_fp8(from)
          ? halves(convert_part(for_format(v_cvt_pk_f32_fp8_sdwa, from), low, 16, 2))
          : Wide{to_f32(from, low), to_f32(from, high)};
  if (to == WS_BF16)
    return {{{singles.low, 16}, {singles.high, 16}}};
  return both_halves(builder_.valu(v_cvt_pkrtz_f16_f32, {singles.low, singles.high}));
}

Piece Formats::round(ws_type to, Operand x) {
  switch (to) {
  case WS_F16: return {builder_.valu(v_cvt_f16_f32, {x})};
  case WS_BF16:
    return builder_.processor().has_packed_conversions ? round_pair(to, {x, x})[0]
                                                       : Piece{to_bf16(x), 16};
  case WS_E2M1: return {to_e2m1(x)};
  case WS_E8M0: return {to_e8m0(x)};
  default: return {round_to_fp8(to, {x, x})};
  }
}

std::array<Piece, 2> Formats::round_pair(ws_type to, std::array<Operand, 2> values) {
  if (!builder_.processor().has_packed_conversions)
    return {round(to, values[0]), round(to, values[1])};
  return both_halves(
      builder_.valu(to == WS_F16 ? v_cvt_pk_f16_f32 : v_cvt_pk_bf16_f32, {values[0], values[1]}));
}

/// The instruction does not saturate by itself, and v_med3_f32 loses a NaN.
Operand Formats::round_to_fp8(ws_type to, std::array<Operand, 2> values, Operand low_half) {
  const auto largest = static_cast<float>(wavesmith::round_to(to, FLT_MAX));
  const Operand most = builder_.kept_constant(File::scalar, std::bit_cast<uint32_t>(largest));
  const auto for_both = [&](const auto& step) {
    const Operand first = step(0);
    return std::array{first, values[0] == values[1] ? first : step(1)};
  };
  const auto is_number =
      for_both([&](int i) { return builder_.compare(v_cmp_eq_f32, values[i], values[i]); });
  const auto clamped =
      for_both([&](int i) { return builder_.valu(v_med3_f32, {values[i], most.negated(), most}); });
  auto bounded = for_both(
      [&](int i) { return builder_.valu(v_cndmask_b32, {values[i], clamped[i], is_number[i]}); });
  const Operand result = low_half.is_constant() ? bounded[0] : low_half;
  bounded[0].modifiers = low_half.is_constant() ? 0 : op_sel_high;
  builder_.emit({for_format(v_cvt_pk_fp8_f32, to), {result, bounded[0], bounded[1]}});
  return result;
}

/// In the high half. Rounding could carry a NaN's payload into its sign, or cut it all off. So
/// v_min3_f32 comes first: it keeps a number, and of quiet NaNs it gives the last.
Operand Formats::to_bf16(Operand x) {
  constexpr uint32_t plain_nan = 0x7fc00000;
  x = builder_.in_vector(x);
  const Operand safe =
      builder_.valu(v_min3_f32, {x, x, builder_.kept_constant(File::scalar, plain_nan)});
  const Operand odd = builder_.valu(v_bfe_u32, {x, constant(16), constant(1)});
  return builder_.valu(v_add3_u32, {safe, odd, builder_.kept_constant(File::scalar, 0x7fff)});
}

/// The codes step by 1/2 up to 2, by 1 up to 4, and by 2 up to 6. The least of three lines does so.
Operand Formats::to_e2m1(Operand x) {
  x = builder_.in_vector(x);
  const Operand is_number = builder_.compare(v_cmp_eq_f32, x, x);
  Operand least = real(7);
  for (const auto& [slope, start] : {std::pair(2.0F, 0.0F), {1.0F, 2.0F}, {0.5F, 4.0F}}) {
    const Operand steps =
        builder_.valu(v_rndne_f32, {builder_.valu(v_mul_f32, {real(slope), x.absolute()})});
    least = builder_.valu(v_min_f32, {least, builder_.valu(v_add_f32, {real(start), steps})});
  }
  const Operand magnitude = builder_.valu(v_cvt_u32_f32, {least});
  const Operand code = builder_.valu(
      v_bfi_b32, {constant(7), magnitude, integers_.shift(Shift::right, x, constant(28))});
  return builder_.valu(v_cndmask_b32, {constant(0), code, is_number});
}

/// Rounds the fraction away. Below 2^-126 an f32 is subnormal, and the tie lies at 3/4 of that.
Operand Formats::to_e8m0(Operand x) {
  const Operand is_number = builder_.compare(v_cmp_eq_f32, x, x);
  const Operand is_least = builder_.compare(v_cmp_le_f32, x, real(0x1.8p-127F));
  const Operand bounded = builder_.valu(v_min_f32, {real(0x1p127F), x});
  const Operand odd = builder_.valu(v_bfe_u32, {bounded, constant(23), constant(1)});
  const Operand rounded = builder_.valu(v_add3_u32, {bounded, odd, constant(0x3fffff)});
  const Operand code = builder_.valu(
      v_cndmask_b32, {integers_.shift(Shift::right, rounded, constant(23)), constant(0), is_least});
  return builder_.valu(v_cndmask_b32, {constant(-1), code, is_number});
}

} // namespace amdgpu
