// The machine on which the SDK's conversions and widenings run. ptxas removes what they repeat.
#pragma once

#include "code.hpp"

#include <wavesmith/draft/widening.hpp>

namespace ptx {

class Words {
public:
  using Word = Operand;

  explicit Words(Code& code) : code_(code) {}

  static Operand constant(uint32_t bits) { return fmt::format("{:#x}", bits); }
  Operand apply(ws_opcode opcode, const Operand& a, const Operand& b);
  Operand apply_f32(ws_opcode opcode, const Operand& a, const Operand& b);
  Operand if_less(const Operand& a, const Operand& b, const Operand& yes, const Operand& no);

  Operand and_or(const Operand& a, uint32_t mask, const Operand& bits);
  Operand permute(const Operand& low, const Operand& high, const wavesmith::Bytes& bytes);
  Operand look_up(const wavesmith::Table<Operand>& table, const Operand& word, int half,
                  const Operand& spread);
  Operand pack_f16(const Operand& low, const Operand& high);
  static bool has_packed(ws_type) { return true; }
  Operand apply_packed(ws_opcode opcode, ws_type type, const Operand& a, const Operand& b);

private:
  /// Instructions on floats take no integer literal.
  Operand in_register(const Operand& value);

  Code& code_;
};

} // namespace ptx
