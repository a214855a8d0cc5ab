// Translates a kernel's operations, one by one and in order, into instructions.
#pragma once

#include "strategy.hpp"
#include "survey.hpp"
#include <wavesmith/draft/amdgpu/kernel.hpp>
#include <wavesmith/draft/amdgpu/processor.hpp>

namespace amdgpu {

struct Selection {
  Program program;
  bool has_named; ///< an instruction that the graph names, whose operands are its author's choice
};

Selection select_instructions(Survey& survey, const Interface& interface,
                              const Processor& processor, Strategy strategy);

} // namespace amdgpu
