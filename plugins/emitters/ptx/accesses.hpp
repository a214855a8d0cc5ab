// Loads and stores, of tensors and of shared memory.
#pragma once

#include "values.hpp"

namespace ptx {

/// All of a kernel's LDS. It is dynamic, since static shared memory ends at 48 KiB.

void emit_access(Code& code, Tiles& tiles, Values& values, wavesmith::Op op);

} // namespace ptx
