// A product reads its operands many times. If a tensor's last subscript steps through a short
// summed index, as a window's does, all those reads take single elements. One copy with a long
// summed index last then costs less.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// Has the contraction read such copies. Returns the kernels that make them, still unplanned.
Ops reorder_operands(const Values& values, Op contraction);

} // namespace wavesmith::fusion
