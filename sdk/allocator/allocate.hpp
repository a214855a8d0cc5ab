// Gives every virtual register a real one. Nothing is ever spilled.
#pragma once

#include <wavesmith/draft/amdgpu/kernel.hpp>
#include <wavesmith/draft/amdgpu/program.hpp>

#include <optional>

namespace amdgpu {

struct Shortage {
  File file;
  std::string message; ///< what holds the registers, and which options decide that
};

/// After a shortage the program is of no further use.
std::optional<Shortage> allocate_registers(Program& program, const Budget& budget);

} // namespace amdgpu
