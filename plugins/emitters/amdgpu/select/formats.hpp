// Conversions between f32 and the types that are narrower than a register.
#pragma once

#include "packer.hpp"

#include <wavesmith/c/types.h>

namespace amdgpu {

constexpr bool is_fp8(ws_type type) { return type >= WS_E4M3 && type <= WS_E5M2FNUZ; }

/// An 8-bit float must be of the processor's own family.
class Formats {
public:
  explicit Formats(Builder& builder) : builder_(builder), integers_(builder) {}

  Operand to_f32(ws_type from, Piece value);
  /// From i8, e2m1 or an 8-bit float to f16 or bf16, which is exact.
  std::array<Piece, 2> widen_pair(ws_type from, ws_type to, std::array<Piece, 2> values);

  /// From f32 to any narrow float.
  Piece round(ws_type to, Operand x);
  /// To f16 or bf16.
  std::array<Piece, 2> round_pair(ws_type to, std::array<Operand, 2> values);
  /// Fills the high half of `low_half`, or if that is a constant, the low half of a new register.
  Operand round_to_fp8(ws_type to, std::array<Operand, 2> values, Operand low_half = {});

private:
  /// For the families of instructions that list fp8, bf8 and fp4 in that order.
  Opcode for_format(Opcode family, ws_type type) const;
  Operand convert_part(Opcode opcode, Piece value, int bits, int width = 1);
  Operand to_bf16(Operand x);
  Operand to_e2m1(Operand x);
  Operand to_e8m0(Operand x);

  Builder& builder_;
  Integers integers_;
};

} // namespace amdgpu
