// Which virtual registers must lie side by side, and which can be one and the same.
#pragma once

#include "liveness.hpp"

namespace amdgpu {

/// Consecutive virtual registers that instructions name together, directly or through overlaps.
struct Tuple {
  int first;
  int count;
  int alignment;
};

/// Merges the two sides of each copy whose ranges allow it, in the program and in `ranges`, and
/// gives the tuples that remain.
std::vector<Tuple> form_tuples(Program& program, std::vector<LiveRange>& ranges);

inline bool is_copy(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  return (opcode == s_mov_b32 || opcode == v_mov_b32 || opcode == v_accvgpr_mov_b32) &&
         instruction.operands[0].file == instruction.operands[1].file &&
         instruction.operands[1].modifiers == 0;
}

/// Gives each virtual operand a new first register.
template <class Rename> void rename_virtuals(Program& program, const Rename& rename) {
  for (Block& block : program.blocks)
    for (Instruction& instruction : block)
      for (Operand& operand : std::span(instruction.operands).first(instruction.size))
        if (!operand.is_constant() && operand.value >= first_virtual)
          operand.value = rename(operand.value);
}

} // namespace amdgpu
