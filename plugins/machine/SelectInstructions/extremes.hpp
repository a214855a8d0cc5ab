// A running minimum or maximum takes its terms one by one, but an instruction can take two.
#pragma once

#include <wavesmith/draft/amdgpu/program.hpp>

namespace amdgpu {

void fold_extremes(Program& program);

} // namespace amdgpu
