// Ragged groups, as in `Y[m] = ... if Start[g] <= m < Start[g + 1]`.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// If the kernel stores one stretch of an axis for each group, puts another axis in its place that
/// counts from the group's start, so that tiles begin there. Returns the two axes, or empty ones.
std::pair<Coord, Coord> count_from_group_starts(Op kernel);

} // namespace wavesmith::fusion
