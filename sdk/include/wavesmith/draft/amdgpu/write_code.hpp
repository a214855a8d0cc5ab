// From a Program to the host's list of instructions.
#pragma once

#include <wavesmith/draft/amdgpu/read_code.hpp>

namespace amdgpu {

class CodeWriter {
public:
  explicit CodeWriter(wavesmith::Graph graph) : graph_(graph) {}

  /// A block that a branch goes to gets its own number as a label.
  std::vector<ws_instruction> write(const Program& program) {
    std::vector<bool> is_target(program.blocks.size());
    size_t count = program.blocks.size();
    for (const Block& block : program.blocks) {
      count += block.size();
      if (!block.empty() && block.back().has(branches))
        is_target[block.back().operands[0].value] = true;
    }
    std::vector<ws_instruction> code;
    code.reserve(count);
    for (int32_t number = 0; const Block& block : program.blocks) {
      if (is_target[number])
        code.push_back({"label", 0, 1, {{.kind = WS_LABEL, .count = 1, .value = number}}});
      for (const Instruction& instruction : block)
        fill(code.emplace_back(), instruction);
      ++number;
    }
    return code;
  }

private:
  /// All that goes into attributes.
  struct Details {
    uint64_t notes;
    bool updates;
    int first_slot;
    int slots;
    int part = -1;
    int lanes = -1;
    int a_format = -1;
    int b_format = -1;
    Counts counts;

    auto operator<=>(const Details&) const = default;
  };

  static ws_operand operand_of(Operand operand) {
    if (operand.is_constant())
      return {WS_CONSTANT, 1, operand.modifiers, 0, operand.value};
    const auto kind = static_cast<uint8_t>(operand.file);
    if (operand.value >= first_virtual)
      return {kind, operand.count, operand.modifiers, 1, operand.value - first_virtual};
    if (operand.file != File::scalar || operand.value < vcc.value)
      return {kind, operand.count, operand.modifiers, 0,
              operand.value - first_register(operand.file)};
    const auto special = std::ranges::find(special_registers, operand.value);
    return {WS_SPECIAL_REGISTER, operand.count, operand.modifiers, 0,
            static_cast<int32_t>(special - special_registers.begin())};
  }

  void fill(ws_instruction& out, const Instruction& instruction) {
    const OpcodeInfo& info = info_of(instruction.opcode);
    const MatrixForm* matrix = instruction.matrix;
    out.opcode = (matrix != nullptr ? matrix->mnemonic : info.name).data();
    out.result_count = info.results;
    out.operand_count = instruction.opcode == s_waitcnt ? 0 : instruction.size;
    for (uint32_t i = 0; i < out.operand_count; ++i)
      out.operands[i] = operand_of(instruction.operands[i]);
    for (uint32_t i = 0; i < out.result_count; ++i)
      out.operands[i].modifiers = 0;
    if (instruction.has(branches))
      out.operands[0].kind = WS_LABEL;

    const bool is_plain = instruction.notes == 0 && !instruction.masked &&
                          instruction.slots.count == 0 && (info.traits & (sdwa | dpp)) == 0 &&
                          matrix == nullptr && instruction.opcode != s_waitcnt;
    if (is_plain)
      return;
    Details details{instruction.notes, instruction.masked, instruction.slots.first,
                    instruction.slots.count};
    details.part = instruction.has(sdwa) ? instruction.source_part : -1;
    details.lanes = instruction.has(dpp) ? instruction.lane_control : -1;
    if (matrix != nullptr && matrix->format_bits != 0) {
      details.a_format = std::exchange(out.operands[1].modifiers, 0);
      details.b_format = std::exchange(out.operands[2].modifiers, 0);
    }
    if (instruction.opcode == s_waitcnt)
      details.counts = Counts::of(instruction);
    if (details != Details{})
      out.attributes = attributes_for(details);
  }

  ws_value attributes_for(const Details& details) {
    ws_value& known = attributes_[details];
    if (known.id != 0)
      return known;
    wavesmith::Fields fields;
    const auto add = [&](bool is_needed, const char* key, const wavesmith::Data& value) {
      if (is_needed)
        fields.emplace_back(key, value);
    };
    add(details.updates, "updates", true);
    add(details.slots != 0, "slots", std::vector{details.first_slot, details.slots});
    add(details.part >= 0, "part", details.part);
    add(details.lanes >= 0, "lanes", details.lanes);
    add(details.a_format >= 0, "formats", std::vector{details.a_format, details.b_format});
    add(details.counts.vm != idle, "vmcnt", details.counts.vm);
    add(details.counts.lgkm != idle, "lgkmcnt", details.counts.lgkm);
    add(details.counts.km != idle, "kmcnt", details.counts.km);
    add(details.counts.x != idle, "xcnt", details.counts.x);
    for (const auto& [key, value] : wavesmith::Value(graph_.context(), {details.notes}).entries())
      fields.emplace_back(key, value);
    return known = graph_.value(fields).raw();
  }

  wavesmith::Graph graph_;
  std::map<Details, ws_value> attributes_;
};

} // namespace amdgpu
