// Branches on values that the model does not have. It goes on only where the way hardly matters.
#pragma once

#include "load/program.hpp"

namespace emulator::model {

// The offset at which a wave goes on, or nothing if the time depends on the value.
std::optional<u64> guess_way(const Program& program, const Instruction& branch);

} // namespace emulator::model
