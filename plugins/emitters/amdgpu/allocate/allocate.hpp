// Step 2: gives every virtual register a real one. Nothing is ever spilled.
#pragma once

#include "../machine/kernel.hpp"
#include "../machine/program.hpp"

#include <variant>

namespace amdgpu {

/// The most registers that one wave may have.
struct Budget {
  Usage each;
  int per_lane; ///< vector and accumulator registers together
};

struct Shortage {
  File file;
  std::string message; ///< what holds the registers, and which options decide that
};

/// After a shortage the program is of no further use.
std::variant<Usage, Shortage> allocate_registers(Program& program, const Budget& budget);

} // namespace amdgpu
