// How near the two sides of an ordered comparison of integers come to being equal. Only a tie tells
// < from <=, so the host looks for sizes that give one.
#pragma once

#include "load/instruction.hpp"

namespace emulator {

// Makes a bound instruction note its gap in Counts, if it is such a comparison of 32 bits.
void watch_gap(const Syntax& syntax, Instruction& instruction);

} // namespace emulator
