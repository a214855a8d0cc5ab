// What the emitter, LLVM and the emulator each make of samples.
#pragma once

#include "samples.hpp"

namespace amdgpu {

/// The wait states that the hazard step adds.
int our_wait_states(const Processor& processor, const Sample& sample);

/// The wait states that LLVM's hazard recogniser adds to each sample, from one run of llc.
std::vector<int> llvm_wait_states(const Processor& processor, const std::vector<Sample>& samples);

/// Whether the emulator finds a hazard in each sample, with so many wait states before its last
/// instruction.
std::vector<bool> emulator_objects(const Processor& processor, const std::vector<Sample>& samples,
                                   const std::vector<int>& wait_states);

} // namespace amdgpu
