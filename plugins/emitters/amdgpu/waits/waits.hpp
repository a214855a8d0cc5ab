// Step 3: waits for each memory operation where its result is first needed, and for no later one.
#pragma once

#include "../machine/program.hpp"

namespace amdgpu {

void insert_waits(Program& program);

} // namespace amdgpu
