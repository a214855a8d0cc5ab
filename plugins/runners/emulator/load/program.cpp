#include "load/program.hpp"

#include "isa/families.hpp"

#include <llvm-c/Disassembler.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): llvm-c/Target.h would declare every target's.
void LLVMInitializeAMDGPUTargetInfo();
void LLVMInitializeAMDGPUTargetMC();
void LLVMInitializeAMDGPUDisassembler();
// NOLINTEND(readability-identifier-naming)
}

namespace emulator {
namespace {

using Disassembler = std::unique_ptr<void, decltype(&LLVMDisasmDispose)>;

Disassembler make_disassembler(const std::string& processor) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
  });
  return {LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", processor.c_str(), nullptr, 0, nullptr, nullptr),
          LLVMDisasmDispose};
}

// Of an SDWA instruction.
bool has_reserved_selector(u64 encoding) {
  if (bit(encoding, 31) || field(encoding, 0, 9) != 0xf9)
    return false;
  const bool compares = field(encoding, 25, 6) == 0x3e;
  return field(encoding, 48, 3) == 7 || field(encoding, 56, 3) == 7 ||
         (!compares && (field(encoding, 40, 3) == 7 || field(encoding, 43, 2) == 3));
}

// VOP3, VOP3P and buffer instructions have no room for one, and a scalar result cannot be one.
bool has_misplaced_literal(u64 encoding) {
  constexpr u32 literal = 255;
  const u32 format = field(encoding, 26, 6);
  if (format == 0x38 || format == 0x3a)
    return field(encoding, 56, 8) == literal;
  const u32 opcode = field(encoding, 16, 10);
  const bool scalar_result = opcode < 0x100 || opcode == 0x142 || opcode == 0x289;
  return format == 0x34 &&
         (field(encoding, 32, 9) == literal || field(encoding, 41, 9) == literal ||
          field(encoding, 50, 9) == literal || (scalar_result && field(encoding, 0, 8) == literal));
}

// The matrices of v_mfma_*_f8f6f4 are in vector registers, which are numbered from 256.
bool has_scalar_matrix(u64 encoding) {
  const u32 opcode = field(encoding, 16, 16);
  return (opcode == 0xd3ad || opcode == 0xd3ae) && !(bit(encoding, 40) && bit(encoding, 49));
}

// LLVM 22 crashes on these, none of which is an instruction. A scaled MFMA is two encodings.
bool crashes_llvm(const std::array<u64, 2>& encodings) {
  const auto is_bad = [](u64 encoding) {
    return has_reserved_selector(encoding) || has_misplaced_literal(encoding) ||
           has_scalar_matrix(encoding);
  };
  return is_bad(encodings[0]) || (field(encodings[0], 16, 16) == 0xd3ac && is_bad(encodings[1]));
}

Instruction disassemble(const Disassembler& disassembler, std::span<const u8> code, u64 offset) {
  std::array<u8, 20> window{};
  const size_t available = std::min(code.size(), window.size());
  std::copy_n(code.begin(), available, window.begin());
  std::array<u64, 2> head{};
  std::memcpy(head.data(), window.data(), sizeof head);
  std::array<char, 512> printed{};
  // LLVM also crashes if the code ends where a literal should be, so it gets the whole window.
  const size_t wanted =
      crashes_llvm(head) ? 0
                         : LLVMDisasmInstruction(disassembler.get(), window.data(), window.size(),
                                                 offset, printed.data(), printed.size());
  const size_t bytes = wanted <= available ? wanted : 0;
  Instruction instruction{.offset = offset, .bytes = std::max<u32>(bytes, 4)};
  instruction.encoding = head[0] & low_bits(8 * instruction.bytes);
  std::string_view text = printed.data();
  take_prefix(text, "\t");
  take_suffix(text, " ");
  instruction.text = bytes != 0 ? text : fmt::format(".long {:#010x}", instruction.encoding);
  return instruction;
}

Class classify(std::string_view text) {
  const auto starts = [&](auto... prefixes) { return (text.starts_with(prefixes) || ...); };
  if (starts("v_"))
    return starts("v_mfma_", "v_smfmac_") ? Class::matrix : Class::valu;
  if (starts("ds_read"))
    return Class::ds_read;
  if (starts("ds_write"))
    return Class::ds_write;
  if (starts("buffer_load", "global_load", "flat_load"))
    return contains(text, "lds") ? Class::lds_direct : Class::vmem_load;
  if (starts("buffer_store", "global_store", "flat_store", "buffer_atomic", "global_atomic",
             "flat_atomic"))
    return Class::vmem_store;
  if (starts("scratch_"))
    return Class::scratch;
  if (starts("s_waitcnt"))
    return Class::waitcnt;
  if (starts("s_nop"))
    return Class::nop;
  if (starts("s_barrier"))
    return Class::barrier;
  if (starts("s_load", "s_buffer_load"))
    return Class::smem;
  return starts("s_") ? Class::salu : Class::other;
}

void count_registers(const std::vector<Use>& uses, Instruction& instruction) {
  for (const Use& use : uses) {
    const u32 end = use.first % reg::first_agpr + use.count;
    if (use.first < reg::first_agpr)
      instruction.vgprs = std::max(instruction.vgprs, end);
    else if (use.first < reg::first_sgpr)
      instruction.agprs = std::max(instruction.agprs, end);
    else if (use.first < reg::flat_scratch)
      instruction.sgprs = std::max(instruction.sgprs, end);
  }
}

void bind(const Syntax& syntax, const CodeObject& object, Instruction& instruction) {
  constexpr std::array families{bind_control, bind_scalar_memory, bind_scalar_alu,
                                bind_matrix,  bind_cross_lane,    bind_vector_alu,
                                bind_ds,      bind_vector_memory};
  Decoding decoding{syntax, object.target, object.sram_ecc, instruction};
  if (std::ranges::none_of(families, [&](auto family) { return family(decoding); }))
    refuse("it does not know {}", syntax.mnemonic);
  count_registers(instruction.reads, instruction);
  count_registers(instruction.writes, instruction);
}

// Code that never runs may hold anything, so a refusal waits until a wave gets there.
void bind_or_defer(const CodeObject& object, Instruction& instruction) {
  instruction.counted_as = classify(instruction.text);
  try {
    bind(parse_instruction(instruction.text, instruction.encoding), object, instruction);
  } catch (const Refusal& refusal) {
    instruction.reads.clear();
    instruction.writes.clear();
    instruction.execute = [what = instruction.describe(), refusal](Wave&) {
      refuse("the emulator cannot run {}: {}", what, refusal.what());
    };
  }
}

} // namespace

Program::Program(const CodeObject& object) : object_(object), starts_(object.image.size() / 4) {
  const Disassembler disassembler = make_disassembler(object.processor);
  for (const Extent& extent : object.code) {
    const u64 end = extent.first + extent.bytes;
    for (u64 offset = round_up(extent.first, 4); offset + 4 <= end;) {
      const auto code = std::span(object.image).subspan(offset, end - offset);
      Instruction& instruction =
          instructions_.emplace_back(disassemble(disassembler, code, offset));
      bind_or_defer(object, instruction);
      starts_[offset / 4] = instructions_.size();
      offset += instruction.bytes;
    }
  }
}

Instruction Program::indexed(const Instruction& instruction, u32 mode, u32 index) const {
  Syntax syntax = parse_instruction(instruction.text, instruction.encoding);
  // The mode's bits are the three sources, then the destinations.
  const size_t destinations = instruction.writes.size();
  for (size_t i = 0; i < syntax.operands.size(); ++i) {
    Operand& operand = syntax.operands[i];
    if (!operand.is_vector() || !bit(mode, i < destinations ? 3 : i - destinations))
      continue;
    if (operand.first % reg::first_agpr + operand.count + index > reg::first_agpr)
      refuse("{} is indexed by {}, past the last register", instruction.describe(), index);
    operand.first += index;
  }
  Instruction copy{instruction.offset, instruction.bytes, instruction.encoding, instruction.text};
  bind(syntax, object_, copy);
  return copy;
}

} // namespace emulator
