// What holds the virtual registers, as an attribute of the code. Only the message about a shortage
// needs it.
#pragma once

#include <wavesmith/draft/amdgpu/program.hpp>
#include <wavesmith/value.hpp>

namespace amdgpu {

wavesmith::Data describe_holders(const Program& program);
/// With an empty value, nothing is known of any register.
void assign_holders(Program& program, wavesmith::Value description);

} // namespace amdgpu
