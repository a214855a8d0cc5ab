// Turns the emitter's assembly into LLVM's machine IR, which is all that LLVM's passes read.
#pragma once

#include <string>
#include <vector>

namespace llvm_passes {

std::vector<std::string> lines_of(const std::string& text);

/// Runs one of LLVM's programs on `input`, for this processor, and gives what it prints.
std::string run_tool(const std::string& command, const std::string& target,
                     const std::string& input);

/// One function for each kernel, with the same instructions on the same registers.
std::string to_mir(const std::string& assembly, const std::string& target);

} // namespace llvm_passes
