// Step 3: waits for each memory operation where its result is first needed.
#pragma once

#include "../machine/program.hpp"

namespace amdgpu {

void insert_waits(Program& program);

/// The same block with fewer waits, none of them weaker.
Block with_merged_waits(const Block& block);

} // namespace amdgpu
