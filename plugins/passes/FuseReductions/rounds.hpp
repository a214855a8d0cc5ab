// Reductions that need each other's results make a kernel go over its rows in several rounds. A row
// that is not held in registers has all its element-wise work done again in each round, so the code
// would grow with the square of their number.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// The value from which the kernel of `stores` should start, if it would take too many rounds.
Tiles obstacle_to_rounds(const Values& values, const Ops& stores, const Shape& shape);

} // namespace wavesmith::fusion
