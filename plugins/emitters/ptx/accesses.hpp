// Loads and stores, of tensors and of shared memory.
#pragma once

#include "values.hpp"

namespace ptx {

void emit_access(Code& code, Tiles& tiles, Values& values, wavesmith::Op op);

} // namespace ptx
