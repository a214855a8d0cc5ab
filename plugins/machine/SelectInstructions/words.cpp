#include "words.hpp"

namespace amdgpu {

using namespace wavesmith;

Operand Words::kept(File file, Operand value) {
  return value.is_constant() && !value.is(0) ? builder_.kept_constant(file, value.value) : value;
}

Operand Words::apply(ws_opcode opcode, Operand a, Operand b) {
  Integers integers(builder_);
  switch (opcode) {
  case WS_ADD: return integers.add(a, b);
  case WS_SUB: return integers.subtract(a, b);
  case WS_AND: return integers.logic(Logic::both, a, b);
  case WS_OR: return integers.logic(Logic::either, a, b);
  case WS_XOR: return integers.logic(Logic::differ, a, b);
  case WS_SHL: return integers.shift(Shift::left, a, b);
  case WS_SHR: return integers.shift(Shift::right, a, b);
  default: return integers.minimum(a, b, Sign::is_unsigned);
  }
}

Operand Words::apply_f32(ws_opcode opcode, Operand a, Operand b) {
  return builder_.valu(opcode == WS_ADD ? v_add_f32 : v_mul_f32, {a, b});
}

Operand Words::if_less(Operand a, Operand b, Operand yes, Operand no) {
  if (a == no && b == yes)
    return Integers(builder_).maximum(a, b, Sign::is_unsigned);
  return builder_.valu(v_cndmask_b32, {no, yes, builder_.compare(v_cmp_lt_u32, a, b)});
}

Operand Words::and_or(Operand a, uint32_t mask, Operand bits) {
  const Operand in_scalar = kept(File::scalar, constant(mask));
  return builder_.valu(v_and_or_b32, {a, in_scalar, kept(File::vector, bits)});
}

Operand Words::permute(Operand low, Operand high, const Bytes& bytes) {
  if (low == high && bytes == Bytes{0, 1, 6, 7})
    return low;
  uint32_t selector = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    selector |= bytes[i] << 8 * i;
  return builder_.valu(v_perm_b32, {kept(File::vector, high), kept(File::vector, low),
                                    kept(File::scalar, constant(selector))});
}

Operand Words::look_up(const Table<Operand>& table, Operand, int, Operand spread) {
  return builder_.valu(v_perm_b32, {kept(File::scalar, table[1]), kept(File::vector, table[0]),
                                    apply(WS_AND, spread, constant(0x07070707))});
}

Operand Words::pack_f16(Operand low, Operand high) {
  return builder_.valu(v_cvt_pkrtz_f16_f32, {low, high});
}

Operand Words::apply_packed(ws_opcode opcode, ws_type, Operand a, Operand b) {
  constexpr uint8_t negates_both = 3;
  a = kept(File::vector, a);
  b = kept(File::scalar, b);
  a.modifiers = op_sel_high;
  b.modifiers = op_sel_high | (opcode == WS_SUB ? negates_both : 0);
  return builder_.valu(opcode == WS_MUL ? v_pk_mul_f16 : v_pk_add_f16, {a, b});
}

Operand Words::nibbles_to_bytes(ws_type from, ws_type to, Operand word, int half) {
  const Operand spread = spread_nibbles(*this, word, half);
  if (from == WS_U4 && !is_float(to))
    return apply(WS_AND, spread, constant(0x0f0f0f0f));
  const auto eight_from = [&](int first) {
    std::array<uint32_t, 2> words{};
    for (int i = 0; i < 8; ++i)
      words.at(i / 4) |= static_cast<uint32_t>(encode(to, decode(from, first + i))) << i % 4 * 8;
    return look_up({constant(words[0]), constant(words[1])}, word, half, spread);
  };
  // As a selector, 12 gives a byte of zeros and 13 one of ones.
  const Operand selector =
      and_or(apply(WS_SHR, spread, constant(3)), 0x01010101, constant(0x0c0c0c0c));
  const Operand is_high = builder_.valu(v_perm_b32, {constant(0), constant(0), selector});
  return builder_.valu(v_bfi_b32, {is_high, eight_from(8), eight_from(0)});
}

} // namespace amdgpu
