// The operation that names one instruction.
#pragma once

#include "values.hpp"

namespace amdgpu {

/// Once for each element of the result that the operation covers. Its body is left out.
void emit_named(Builder& builder, Tiles& tiles, Values& values, Op op);

} // namespace amdgpu
