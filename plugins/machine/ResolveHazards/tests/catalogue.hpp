// Every instruction that the emitter knows, with the operands that LLVM says it takes.
#pragma once

#include <wavesmith/draft/amdgpu/processors.hpp>
#include <wavesmith/draft/amdgpu/program.hpp>

namespace amdgpu {

/// One operand of LLVM's form of an instruction.
struct Slot {
  bool is_result = false;
  std::array<int, 4> widths{}; ///< the registers that it takes from each File; all 0 for a number
  int same_as = -1;            ///< an earlier slot whose registers it repeats
  int number = 0;

  int width(File file) const { return widths[static_cast<int>(file)]; }
  bool is_number() const { return widths == std::array<int, 4>{}; }
  bool is_free() const { return !is_number() && same_as < 0; }
};

struct Shape {
  Opcode opcode;
  const MatrixForm* matrix;
  std::string name; ///< of LLVM's pseudo instruction
  std::vector<Slot> slots;
  std::vector<std::string> implicit_reads; ///< as MIR spells them: "$exec"
  std::vector<std::string> implicit_writes;
};

/// All opcodes but those of control flow, and each matrix form in both register files.
std::vector<Shape> catalogue(const Processor& processor);

} // namespace amdgpu
