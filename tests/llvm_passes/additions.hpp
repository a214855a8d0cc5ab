// Asks LLVM's hazard and wait passes what they would add to finished kernels.
#pragma once

#include <string>
#include <vector>

namespace llvm_passes {

/// One line for each instruction that LLVM gives more wait states or a stricter s_waitcnt. Throws
/// unless LLVM prints the kernel's own instructions back, which shows that it judged this code.
std::vector<std::string> additions(const std::string& assembly, const std::string& target);

} // namespace llvm_passes
