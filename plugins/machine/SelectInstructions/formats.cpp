#include "formats.hpp"

#include "words.hpp"

#include <wavesmith/draft/soft_formats.hpp>

#include <cfloat>

namespace amdgpu {
namespace {

std::array<Piece, 2> both_halves(Operand word) { return {{{word, 0}, {word, 16}}}; }

} // namespace

bool Formats::is_own_fp8(ws_type type) const {
  return std::ranges::count(builder_.processor().fp8_types, wavesmith::type_name(type)) != 0;
}

Opcode Formats::for_format(Opcode family, ws_type type) const {
  const auto& names = builder_.processor().fp8_types;
  return nth(family, static_cast<int>(std::ranges::find(names, wavesmith::type_name(type)) -
                                      names.begin()));
}

/// One of the SDWA conversions, as a processor without them does it.
Operand Formats::convert_without_sdwa(Opcode opcode, Operand word, int bit) {
  constexpr int f16_one = 0x3c00; // LLVM's name for the inline constant, in this instruction
  switch (opcode) {
  case v_cvt_f32_i32_sdwa:
    return builder_.valu(v_cvt_f32_i32,
                         {builder_.valu(v_bfe_i32, {word, constant(bit), constant(8)})});
  case v_cvt_f32_f16_sdwa:
    word.modifiers = op_sel | op_sel_high;
    return builder_.valu(v_fma_mix_f32, {word, constant(f16_one), constant(0).negated()});
  case v_cvt_f32_fp8_sdwa:
  case v_cvt_f32_bf8_sdwa:
    return builder_.valu_on_part(nth(v_cvt_f32_fp8, opcode - v_cvt_f32_fp8_sdwa), word, bit / 8, 1);
  default:
    word.modifiers = bit == 0 ? 0 : op_sel;
    return builder_.valu(nth(v_cvt_pk_f32_fp8, opcode - v_cvt_pk_f32_fp8_sdwa), {word}, 2);
  }
}

/// SDWA numbers the bytes of a source from 0, and its halves from 4.
Operand Formats::convert_part(Opcode opcode, Piece value, int bits, int width) {
  Operand source = builder_.in_vector(value.word);
  if (!builder_.family().has_sdwa)
    return convert_without_sdwa(opcode, source, value.bit);
  source.modifiers = opcode == v_cvt_f32_i32_sdwa ? sign_extends : 0;
  return builder_.valu_on_part(opcode, source, value.bit / bits + (bits == 16 ? 4 : 0), width);
}

Operand Formats::to_f32(ws_type from, Piece value) {
  const auto [word, bit, shift] = value;
  Words words(builder_);
  switch (from) {
  case WS_U8: return builder_.valu(nth(v_cvt_f32_ubyte0, bit / 8), {builder_.in_vector(word)});
  case WS_U4: {
    const Operand low = words.apply(WS_SHR, word, constant(bit % 8));
    return to_f32(WS_U8, {words.apply(WS_AND, low, constant(0x0f0f0f0f)), bit});
  }
  case WS_I4:
    return builder_.valu(v_cvt_f32_i32,
                         {builder_.valu(v_bfe_i32, {word, constant(bit), constant(4)})});
  case WS_I8: return convert_part(v_cvt_f32_i32_sdwa, value, 8);
  case WS_F16:
    return bit == 0 ? builder_.valu(v_cvt_f32_f16, {builder_.in_vector(word)})
                    : convert_part(v_cvt_f32_f16_sdwa, value, 16);
  case WS_BF16:
    return bit == 0 ? integers_.shift(Shift::left, word, constant(16))
                    : integers_.logic(Logic::both, word, constant(0xffff0000));
  default:
    // Like LLVM, this never uses the form without SDWA on gfx942.
    return is_own_fp8(from) ? convert_part(for_format(v_cvt_f32_fp8_sdwa, from), value, 8)
                            : wavesmith::SoftFormats(words).to_f32(from, word, bit);
  }
}

bool Formats::converts_pairs(ws_type from, bool is_scaled) const {
  return builder_.processor().has_packed_conversions ? is_own_fp8(from) || from == WS_E2M1
                                                     : is_own_fp8(from) && !is_scaled;
}

Operand Formats::widen_pair(ws_type from, ws_type to, Piece first, Operand scale) {
  if (!builder_.processor().has_packed_conversions) {
    const auto [low, high] =
        halves(convert_part(for_format(v_cvt_pk_f32_fp8_sdwa, from), first, 16, 2));
    Words words(builder_);
    return to == WS_F16 ? words.pack_f16(low, high) : words.permute(low, high, {2, 3, 6, 7});
  }
  // The number of the pair is spread over the op_sel bits of both sources.
  const int number = first.bit / (2 * wavesmith::bit_size(from));
  first.word.modifiers = (number & 1) != 0 ? op_sel : 0;
  scale.modifiers = (number & 2) != 0 ? op_sel : 0;
  const Opcode family = to == WS_F16 ? v_cvt_scalef32_pk_f16_fp8 : v_cvt_scalef32_pk_bf16_fp8;
  return builder_.valu(for_format(family, from), {first.word, scale});
}

Piece Formats::round(ws_type to, Operand x) {
  switch (to) {
  case WS_F16: return {builder_.valu(v_cvt_f16_f32, {x})};
  case WS_BF16:
    return builder_.processor().has_pair_roundings ? round_pair(to, {x, x})[0]
                                                   : Piece{to_bf16(x), 16};
  default: break;
  }
  Words words(builder_);
  return {is_own_fp8(to) ? round_to_fp8(to, {x, x}) : wavesmith::SoftFormats(words).round(to, x)};
}

std::array<Piece, 2> Formats::round_pair(ws_type to, std::array<Operand, 2> values) {
  if (!builder_.processor().has_pair_roundings)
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

bool Formats::rounds_pairs(ws_type to) const {
  return is_own_fp8(to) || (to == WS_E2M1 && builder_.processor().has_packed_conversions);
}

/// The instruction saturates, but takes a NaN to its largest number.
Operand Formats::round_to_fp4(std::array<Operand, 2> values, Operand word, int byte) {
  for (Operand& value : values)
    value = builder_.valu(v_cndmask_b32,
                          {constant(0), value, builder_.compare(v_cmp_eq_f32, value, value)});
  Operand one = real(1);
  const Operand result = byte == 0 ? values[0] : word;
  one.modifiers = (byte & 1) != 0 ? op_sel : 0;
  values[0].modifiers = (byte & 2) != 0 ? op_sel_high : 0;
  builder_.emit({v_cvt_scalef32_pk_fp4_f32, {result, values[0], values[1], one}});
  return result;
}

/// In the high half. Rounding could carry a NaN's payload into its sign, or cut it all off. So
/// a minimum comes first: it keeps a number, and of quiet NaNs it gives the first or the last.
Operand Formats::to_bf16(Operand x) {
  constexpr uint32_t plain_nan = 0x7fc00000;
  x = builder_.in_vector(x);
  const Operand nan = builder_.kept_constant(File::scalar, plain_nan);
  const Operand safe = builder_.family().keeps_first_nan ? builder_.valu(v_min_f32, {nan, x})
                                                         : builder_.valu(v_min3_f32, {x, x, nan});
  const Operand odd = builder_.valu(v_bfe_u32, {x, constant(16), constant(1)});
  return builder_.valu(v_add3_u32, {safe, odd, builder_.kept_constant(File::scalar, 0x7fff)});
}

} // namespace amdgpu
