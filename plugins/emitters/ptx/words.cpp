#include "words.hpp"

#include <map>

namespace ptx {

using namespace wavesmith;

namespace {

std::string_view name_of(ws_opcode opcode) {
  static const std::map<ws_opcode, std::string_view> names{
      {WS_ADD, "add"}, {WS_SUB, "sub"}, {WS_MUL, "mul"}, {WS_AND, "and"}, {WS_OR, "or"},
      {WS_XOR, "xor"}, {WS_SHL, "shl"}, {WS_SHR, "shr"}, {WS_MIN, "min"}};
  return names.at(opcode);
}

} // namespace

Operand Words::in_register(const Operand& value) {
  return value.starts_with('%') ? value : code_.compute(Width::word, "mov.b32", value);
}

Operand Words::apply(ws_opcode opcode, const Operand& a, const Operand& b) {
  const bool is_on_bits =
      opcode == WS_AND || opcode == WS_OR || opcode == WS_XOR || opcode == WS_SHL;
  return code_.compute(Width::word, fmt::format("{}.{}32", name_of(opcode), is_on_bits ? 'b' : 'u'),
                       a, b);
}

Operand Words::apply_f32(ws_opcode opcode, const Operand& a, const Operand& b) {
  const Operand first = in_register(a);
  return code_.compute(Width::word, fmt::format("{}.rn.f32", name_of(opcode)), first,
                       in_register(b));
}

Operand Words::if_less(const Operand& a, const Operand& b, const Operand& yes, const Operand& no) {
  return code_.select(Width::word, code_.compute(Width::predicate, "setp.lt.u32", a, b), yes, no);
}

Operand Words::and_or(const Operand& a, uint32_t mask, const Operand& bits) {
  constexpr int truth_table = (0xf0 & 0xcc) | 0xaa;
  return code_.compute(Width::word, "lop3.b32", a, constant(mask), bits, truth_table);
}

Operand Words::permute(const Operand& low, const Operand& high, const Bytes& bytes) {
  uint32_t selector = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    selector |= bytes[i] << 4 * i;
  return code_.compute(Width::word, "prmt.b32", low, high, constant(selector));
}

Operand Words::look_up(const Table<Operand>& table, const Operand& word, int half, const Operand&) {
  const Operand selector =
      apply(WS_SHR, apply(WS_AND, word, constant(0x77777777)), constant(16 * half));
  return code_.compute(Width::word, "prmt.b32", table[0], table[1], selector);
}

Operand Words::pack_f16(const Operand& low, const Operand& high) {
  return code_.compute(Width::word, "cvt.rn.f16x2.f32", high, low);
}

Operand Words::apply_packed(ws_opcode opcode, ws_type type, const Operand& a, const Operand& b) {
  const Operand first = in_register(a);
  // Before sm_90, bf16 has only the fused form.
  if (type == WS_BF16) {
    constexpr uint32_t ones = 0x3f803f80;
    constexpr uint32_t signs = 0x80008000;
    const Operand second = in_register(b);
    const Operand fixed = in_register(constant(opcode == WS_MUL   ? signs
                                               : opcode == WS_ADD ? ones
                                                                  : ones | signs));
    return opcode == WS_MUL ? code_.compute(Width::word, "fma.rn.bf16x2", first, second, fixed)
                            : code_.compute(Width::word, "fma.rn.bf16x2", second, fixed, first);
  }
  return code_.compute(Width::word, fmt::format("{}.rn.{}x2", name_of(opcode), type_name(type)),
                       first, in_register(b));
}

} // namespace ptx
