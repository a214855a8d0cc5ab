// Step 1: translates a kernel's operations, one by one and in order, into instructions.
#pragma once

#include "../machine/kernel.hpp"
#include "../machine/processor.hpp"
#include "strategy.hpp"
#include "survey.hpp"

namespace amdgpu {

/// Refuses a kernel that has too much LDS for the target.
Interface describe_interface(const Survey& survey, std::string symbol);

Program select_instructions(Survey& survey, const Interface& interface, const Processor& processor,
                            Strategy strategy);

} // namespace amdgpu
