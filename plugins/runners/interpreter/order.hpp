// Flattens a kernel's regions into a list of instructions, in a random order that they allow.
#pragma once

#include "program.hpp"

#include <random>

namespace wavesmith::interpreter {

struct Instruction {
  enum Kind { run, enter_loop, repeat_loop, branch, jump };

  Kind kind;
  const Step* step;
  size_t target = 0; ///< where to go instead of to the next instruction
};

std::vector<Instruction> lay_out(const std::vector<Step>& body, std::mt19937_64& random);

} // namespace wavesmith::interpreter
