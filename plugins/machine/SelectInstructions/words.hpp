// The machine on which the SDK's conversions and widenings run.
#pragma once

#include "integers.hpp"

#include <wavesmith/draft/widening.hpp>

namespace amdgpu {

class Words {
public:
  using Word = Operand;

  explicit Words(Builder& builder) : builder_(builder) {}

  static Operand constant(uint32_t bits) { return amdgpu::constant(bits); }
  Operand apply(ws_opcode opcode, Operand a, Operand b);
  Operand apply_f32(ws_opcode opcode, Operand a, Operand b);
  Operand if_less(Operand a, Operand b, Operand yes, Operand no);

  Operand and_or(Operand a, uint32_t mask, Operand bits);
  Operand permute(Operand low, Operand high, const wavesmith::Bytes& bytes);
  Operand look_up(const wavesmith::Table<Operand>& table, Operand word, int half, Operand spread);
  Operand pack_f16(Operand low, Operand high);
  static bool has_packed(ws_type type) { return type == WS_F16; }
  Operand apply_packed(ws_opcode opcode, ws_type type, Operand a, Operand b);

  /// Four 4-bit elements, the low or the high half of a word, as a type of 8 bits.
  Operand nibbles_to_bytes(ws_type from, ws_type to, Operand word, int half);

private:
  /// A constant is put in a register that lasts through the loop.
  Operand kept(File file, Operand value);

  Builder& builder_;
};

} // namespace amdgpu
