// Each family of instructions has one function here. If it knows the instruction, it records the
// registers used, sets `execute` and returns true. It throws Refusal for a form it cannot run.
#pragma once

#include "load/instruction.hpp"

namespace emulator {

struct Decoding {
  const Syntax& syntax;
  Target target;
  bool sram_ecc;
  Instruction& instruction;

  Operand read(size_t index, Role role = Role::plain) const {
    return instruction.read(syntax.operand(index), role);
  }
  Operand write(size_t index) const { return instruction.write(syntax.operand(index)); }
};

bool bind_control(const Decoding& decoding);
bool bind_scalar_alu(const Decoding& decoding);
bool bind_scalar_memory(const Decoding& decoding);
bool bind_vector_alu(const Decoding& decoding);
bool bind_cross_lane(const Decoding& decoding);
bool bind_matrix(const Decoding& decoding);
bool bind_ds(const Decoding& decoding);
bool bind_vector_memory(const Decoding& decoding);

} // namespace emulator
