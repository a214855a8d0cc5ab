// A kernel's machine code, for a pass with the role WS_MACHINE_PASS:
//
//     for (const Op kernel : graph.ops("Kernel")) {
//       machine::Code code(kernel);
//       std::erase_if(code.instructions, is_needless);
//       code.save();
//     }
#pragma once

#include <wavesmith/graph.hpp>

#include <algorithm>

namespace wavesmith::machine {

/// A constant, a label, or registers in a row.
struct Operand : ws_operand {
  bool is_register() const { return kind != WS_CONSTANT && kind != WS_LABEL; }
  /// Whether the two have a register in common.
  bool overlaps(const Operand& other) const {
    return is_register() && kind == other.kind && is_virtual == other.is_virtual &&
           value < other.value + other.count && other.value < value + count;
  }
  bool operator==(const Operand& other) const {
    return kind == other.kind && count == other.count && modifiers == other.modifiers &&
           is_virtual == other.is_virtual && value == other.value;
  }
};

inline Operand constant(int32_t bits) { return {{.kind = WS_CONSTANT, .count = 1, .value = bits}}; }

struct Instruction {
  std::string opcode;
  std::vector<Operand> results;
  std::vector<Operand> sources;
  Value attributes; ///< a table, or empty

  /// These go by its operands and `updates`, and not by what an opcode implies, such as SCC.
  bool writes(const Operand& registers) const { return any_overlaps(results, registers); }
  bool reads(const Operand& registers) const {
    return any_overlaps(sources, registers) ||
           (attributes["updates"].boolean_or(false) && writes(registers));
  }
  bool is_label() const { return opcode == "label"; }
  bool is_branch() const { return !is_label() && !sources.empty() && sources[0].kind == WS_LABEL; }

  /// It points into this one's opcode.
  ws_instruction raw() const {
    if (results.size() + sources.size() > WS_MAX_OPERANDS)
      fail("{} has more than {} operands", opcode, WS_MAX_OPERANDS);
    ws_instruction plain{.opcode = opcode.c_str(),
                         .result_count = static_cast<uint32_t>(results.size()),
                         .operand_count = static_cast<uint32_t>(results.size() + sources.size()),
                         .attributes = attributes.raw()};
    std::ranges::copy(sources, std::ranges::copy(results, plain.operands).out);
    return plain;
  }

private:
  static bool any_overlaps(const std::vector<Operand>& operands, const Operand& registers) {
    return std::ranges::any_of(operands,
                               [&](const Operand& own) { return own.overlaps(registers); });
  }
};

/// A copy of a kernel's code. Edits count once it is saved.
class Code {
public:
  explicit Code(Op kernel) : kernel_(kernel) {
    const ws_code code = detail::call<&ws_api::code_get>(kernel.context(), kernel.raw());
    attributes = {kernel.context(), code.attributes};
    instructions.reserve(code.count);
    for (const ws_instruction& plain : std::span(code.items, code.count))
      add(plain);
  }

  /// New virtual registers, such as one WS_VECTOR_REGISTER.
  Operand fresh(uint8_t kind, uint8_t count = 1) {
    return {{kind, count, 0, 1, std::exchange(virtuals_, virtuals_ + count)}};
  }
  /// As graph text has it.
  std::string text(const Instruction& instruction) const {
    const ws_instruction plain = instruction.raw();
    return detail::call<&ws_api::instruction_text>(kernel_.context(), &plain);
  }
  /// Fails if the code is malformed.
  void save() const {
    std::vector<ws_instruction> plain(instructions.size());
    std::ranges::transform(instructions, plain.begin(), &Instruction::raw);
    detail::call<&ws_api::code_set>(kernel_.context(), kernel_.raw(),
                                    ws_code{plain.data(), plain.size(), attributes.raw()});
  }

  std::vector<Instruction> instructions;
  Value attributes; ///< a table, with `lds_bytes`

private:
  void add(const ws_instruction& plain) {
    Instruction& own = instructions.emplace_back(
        Instruction{.opcode = plain.opcode, .attributes = {kernel_.context(), plain.attributes}});
    for (uint32_t i = 0; i < plain.operand_count; ++i) {
      const ws_operand& operand = plain.operands[i];
      (i < plain.result_count ? own.results : own.sources).push_back({operand});
      if (operand.is_virtual != 0)
        virtuals_ = std::max(virtuals_, operand.value + operand.count);
    }
  }

  Op kernel_;
  int32_t virtuals_ = 0;
};

} // namespace wavesmith::machine
