// What the code alone tells about the paths through a program.
#pragma once

#include "load/program.hpp"

namespace emulator {

struct StaticLoop {
  const Instruction* header;
  std::vector<const Instruction*> latches; // those that lead back to the header
  std::vector<const Instruction*> body;    // by offset
};

struct ControlFlow {
  std::vector<bool> reachable;         // for each instruction of the program
  std::vector<StaticLoop> inner_loops; // those that hold no other, by their headers' offsets
};

// A jump or call is followed only if its target is known.
ControlFlow follow_code(const Program& program, std::span<const u64> entries);

} // namespace emulator
