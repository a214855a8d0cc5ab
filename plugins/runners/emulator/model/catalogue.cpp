#include "model/catalogue.hpp"

namespace emulator::model {
namespace {

Op op_of(const Instruction& instruction) {
  const std::string_view name = instruction.mnemonic();
  switch (instruction.unit) {
  case Unit::matrix: return Op::matrix;
  case Unit::vector: return instruction.traits.packed_f32 ? Op::packed_f32 : Op::valu;
  case Unit::scalar_memory: return Op::scalar_load;
  case Unit::lds: return Op::lds;
  case Unit::vector_memory:
    return instruction.traits.stores && instruction.writes.empty() ? Op::store : Op::load;
  case Unit::scalar: break;
  }
  constexpr std::array<std::pair<std::string_view, Op>, 10> prefixes{{{"s_waitcnt", Op::wait},
                                                                      {"s_nop", Op::nop},
                                                                      {"s_setprio", Op::priority},
                                                                      {"s_barrier", Op::barrier},
                                                                      {"s_endpgm", Op::end},
                                                                      {"s_branch", Op::branch},
                                                                      {"s_cbranch", Op::branch},
                                                                      {"s_setpc", Op::branch},
                                                                      {"s_swappc", Op::branch},
                                                                      {"s_call", Op::branch}}};
  for (const auto& [prefix, op] : prefixes)
    if (name.starts_with(prefix))
      return op;
  return Op::scalar;
}

u32 valu_cycles(const Instruction& instruction, const Parameters& parameters) {
  const std::string_view name = instruction.mnemonic();
  if (instruction.traits.transcendental)
    return parameters.transcendental;
  if (contains(name, "f64"))
    return parameters.valu_f64;
  for (const char* multiply :
       {"v_mul_lo_u32", "v_mul_hi_u32", "v_mul_hi_i32", "v_mad_u64_u32", "v_mad_i64_i32"})
    if (name == multiply)
      return parameters.integer_multiply;
  return slot_cycles;
}

// A DS instruction sends its address in its own slot, and then each register of data.
u32 lds_cycles(const Instruction& instruction, const Parameters& parameters) {
  u32 registers = 0;
  for (const Use& use : instruction.reads)
    registers += use.count;
  return slot_cycles + (std::max(registers, 1U) - 1) * parameters.lds_write_per_dword;
}

std::vector<Operand> compared_by(const Instruction& instruction) {
  const std::string_view name = instruction.mnemonic();
  if (!name.substr(1).starts_with("_cmp") || contains(name, "_f"))
    return {};
  const std::vector<Operand> operands =
      parse_instruction(instruction.text, instruction.encoding).operands;
  return operands.size() < 2 ? std::vector<Operand>{}
                             : std::vector(operands.end() - 2, operands.end());
}

} // namespace

const Entry& Catalogue::operator[](const Instruction& instruction) {
  if (instruction.offset / 4 >= entries_.size())
    entries_.resize(instruction.offset / 4 + 1);
  std::optional<Entry>& entry = entries_[instruction.offset / 4];
  if (entry)
    return *entry;
  const u32 cycles = instruction.unit == Unit::vector ? valu_cycles(instruction, parameters_)
                     : instruction.unit == Unit::lds  ? lds_cycles(instruction, parameters_)
                                                      : slot_cycles * instruction.wait_states;
  return entry.emplace(Entry{op_of(instruction), cycles, compared_by(instruction)});
}

} // namespace emulator::model
