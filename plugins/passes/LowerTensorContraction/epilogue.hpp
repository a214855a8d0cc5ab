#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::lowering {

/// Makes the element-wise work outside the sum go one `row` of instructions at a time, so that it
/// needs few registers.
void finish_row_by_row(const Region& region, Coord row);

} // namespace wavesmith::lowering
