// Pads with s_nop where the hardware does not keep dependent instructions apart.
#pragma once

#include <wavesmith/draft/amdgpu/processor.hpp>
#include <wavesmith/draft/amdgpu/program.hpp>

namespace amdgpu {

void resolve_hazards(Program& program, const Processor& processor);

} // namespace amdgpu
