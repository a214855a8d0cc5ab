// From the host's list of instructions to a Program.
#pragma once

#include <wavesmith/draft/amdgpu/counts.hpp>
#include <wavesmith/draft/amdgpu/opcode_names.hpp>
#include <wavesmith/draft/amdgpu/processor.hpp>
#include <wavesmith/graph.hpp>

#include <unordered_map>

namespace amdgpu {

/// By the ABI's number of each special register.
inline constexpr std::array special_registers{vcc.value, vcc.value + 1, exec.value, exec.value + 1,
                                              m0.value,  ttmp7.value,   ttmp9.value};

class CodeReader {
public:
  CodeReader(wavesmith::Graph graph, const Processor& processor)
      : graph_(graph), processor_(processor) {}

  /// Each label starts a block, and each branch ends one.
  Program read(const ws_code& code) {
    program_ = {.blocks = std::vector<Block>(1)};
    for (const ws_instruction& given : std::span(code.items, code.count)) {
      try {
        add(given);
      } catch (const wavesmith::Error& error) {
        const char* text =
            wavesmith::detail::call<&ws_api::instruction_text>(graph_.context(), &given);
        throw wavesmith::Error(error.failure(), fmt::format("{}, in {}", error.what(), text));
      }
    }
    for (Block& block : program_.blocks)
      if (!block.empty() && block.back().has(branches))
        block.back().operands[0] = constant(blocks_by_label_.at(block.back().operands[0].value));
    return std::move(program_);
  }

private:
  static constexpr Opcode label = static_cast<Opcode>(UINT16_MAX);

  /// What an instruction's attributes say.
  struct Details {
    Instruction model{s_nop, {}};
    Counts counts;
    std::array<uint8_t, 2> formats{};
  };

  /// The host keeps one string for each opcode.
  Opcode opcode_of(const ws_instruction& given) {
    Known& known = opcodes_[reinterpret_cast<uintptr_t>(given.opcode) % opcodes_.size()];
    if (known.name != given.opcode || known.results != given.result_count)
      known = {given.opcode, given.result_count,
               given.opcode == std::string_view("label")
                   ? label
                   : opcode_named(given.opcode, static_cast<int>(given.result_count))};
    return known.opcode;
  }

  void add(const ws_instruction& given) {
    const Opcode opcode = opcode_of(given);
    if (opcode == label) {
      blocks_by_label_[given.operands[0].value] = std::ssize(program_.blocks);
      program_.blocks.emplace_back();
      return;
    }
    const Details& details = given.attributes.id == 0 ? plain_ : details_of(given.attributes);
    Instruction& made = program_.blocks.back().emplace_back(details.model);
    made.opcode = opcode;
    if (given.operand_count > made.operands.size())
      wavesmith::fail("an instruction has at most {} operands", made.operands.size());
    const bool is_branch = made.has(branches);
    if (is_branch && given.operand_count != 1)
      wavesmith::fail("a branch has one operand");
    for (const ws_operand& operand : std::span(given.operands, given.operand_count)) {
      if ((operand.kind == WS_LABEL) != is_branch)
        wavesmith::fail("a branch takes a label, and nothing else does");
      made.operands[made.size++] = operand_of(operand);
    }
    if (opcode == v_mfma)
      finish_matrix(made, given.opcode, details.formats);
    else if (opcode == s_waitcnt)
      finish_wait(made, details.counts.on(processor_.family));
    else if (opcode == s_nop && (made.size != 1 || !made.operands[0].is_constant() ||
                                 static_cast<uint32_t>(made.operands[0].value) > 15))
      wavesmith::fail("s_nop takes a number from 0 to 15");
    else if (is_branch)
      program_.blocks.emplace_back();
  }

  static void finish_wait(Instruction& wait, Counts counts) {
    if (wait.size != 0)
      wavesmith::fail("s_waitcnt takes no operands, but attributes such as `vmcnt`");
    wait.operands[wait.size++] = counts.instruction().operands[0];
  }

  void finish_matrix(Instruction& made, const char* name, std::array<uint8_t, 2> formats) {
    constexpr std::array bits{8, 8, 6, 6, 4};
    const int widest = std::max(bits.at(formats[0]), bits.at(formats[1]));
    if (std::pair(name, widest) != last_matrix_) {
      last_form_ = &processor_.matrix_form(name, widest);
      last_matrix_ = {name, widest};
    }
    made.matrix = last_form_;
    if (made.size != 4 && (made.size != 6 || made.matrix->format_bits == 0))
      wavesmith::fail("a matrix instruction takes A, B and C, and then both scales or neither");
    if (made.matrix->format_bits != 0) {
      made.operands[1].modifiers = formats[0];
      made.operands[2].modifiers = formats[1];
    }
  }

  [[gnu::always_inline]] Operand operand_of(const ws_operand& given) {
    if (given.kind == WS_CONSTANT || given.kind == WS_LABEL)
      return {File::constant, 1, given.modifiers, given.value};
    if (given.kind == WS_SPECIAL_REGISTER)
      return {File::scalar, given.count, given.modifiers, special_registers.at(given.value)};
    const auto file = static_cast<File>(given.kind);
    if (given.is_virtual == 0) {
      const bool is_scalar = file == File::scalar;
      if (given.value + given.count > (is_scalar ? 102 : 256))
        wavesmith::fail("there is no such register");
      if (is_scalar && given.value % std::min<int>(std::bit_ceil(given.count), 4) != 0)
        wavesmith::fail("two scalar registers start at a multiple of 2, and more at one of 4");
      return {file, given.count, given.modifiers, first_register(file) + given.value};
    }
    std::vector<VirtualRegister>& virtuals = program_.virtuals;
    if (std::ssize(virtuals) < given.value + given.count)
      virtuals.resize(given.value + given.count);
    for (int i = 0; i < given.count; ++i)
      virtuals[given.value + i].file = file;
    return {file, given.count, given.modifiers, first_virtual + given.value};
  }

  static int within(wavesmith::Value value, std::string_view key, int most) {
    if (value.integer() < 0 || value.integer() > most)
      wavesmith::fail("`{}` must lie between 0 and {}", key, most);
    return static_cast<int>(value.integer());
  }

  static std::array<int, 2> pair_within(wavesmith::Value list, std::string_view key, int most) {
    const std::vector<wavesmith::Value> items = list.items();
    if (items.size() != 2)
      wavesmith::fail("`{}` has two numbers", key);
    return {within(items[0], key, most), within(items[1], key, most)};
  }

  /// Returns whether it knows the key.
  bool read_detail(std::string_view key, wavesmith::Value value, Details& details) {
    Instruction& model = details.model;
    if (key == "updates") {
      model.masked = value.boolean();
    } else if (key == "part") {
      model.source_part = within(value, key, 6);
    } else if (key == "lanes") {
      model.lane_control = within(value, key, 0x1ff);
    } else if (key == "vmcnt") {
      details.counts.vm = within(value, key, idle);
    } else if (key == "lgkmcnt") {
      const int most = processor_.family.most_lds_count;
      details.counts.lgkm = within(value, key, most + 1) > most ? idle : within(value, key, most);
    } else if (key == "kmcnt") {
      details.counts.km = within(value, key, 0);
    } else if (key == "xcnt") {
      details.counts.x = processor_.replays_accesses ? within(value, key, idle) : idle;
    } else if (key == "formats") {
      std::ranges::copy(pair_within(value, key, 4), details.formats.begin());
    } else if (key == "slots") {
      const auto [first, count] = pair_within(value, key, 1 << 20);
      model.slots = {first, count};
      program_.lds_slots = std::max(program_.lds_slots, first + count);
    } else {
      return false;
    }
    return true;
  }

  const Details& details_of(ws_value attributes) {
    const auto [entry, is_new] = details_.try_emplace(attributes.id);
    if (!is_new)
      return entry->second;
    wavesmith::Fields notes;
    for (const auto& [key, value] : wavesmith::Value(graph_.context(), attributes).entries())
      if (!read_detail(key, value, entry->second))
        notes.emplace_back(key, value);
    entry->second.model.notes = notes.empty() ? 0 : graph_.value(notes).raw().id;
    return entry->second;
  }

  struct Known {
    const char* name;
    uint32_t results;
    Opcode opcode;
  };

  wavesmith::Graph graph_;
  const Processor& processor_;
  Program program_;
  std::array<Known, 509> opcodes_{};
  Details plain_;
  std::unordered_map<uint64_t, Details> details_;
  std::unordered_map<int32_t, int64_t> blocks_by_label_;
  std::pair<const char*, int> last_matrix_{};
  const MatrixForm* last_form_ = nullptr;
};

} // namespace amdgpu
