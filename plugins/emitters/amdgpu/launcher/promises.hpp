// The C statements that hold a launcher's arguments to what the kernel was promised.
#pragma once

#include "function.hpp"

#include <wavesmith/draft/formula/parameters.hpp>
#include <wavesmith/graph.hpp>

namespace amdgpu {

/// Where FieldNames has the size of the caller's workspace. No parameter can have this name.
inline constexpr const char* workspace_size_key = "size of workspace";

void check_promises(Function& function, wavesmith::Graph graph,
                    const wavesmith::formula::Signature& signature, const FieldNames& fields);

} // namespace amdgpu
