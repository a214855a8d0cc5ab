// Step 4: pads with s_nop where the hardware does not keep dependent instructions apart.
#pragma once

#include "../machine/processor.hpp"
#include "../machine/program.hpp"

namespace amdgpu {

void resolve_hazards(Program& program, const Processor& processor);

} // namespace amdgpu
