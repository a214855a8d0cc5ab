// The element-wise work that follows a sum.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::lowering {

/// How many rows of instructions the epilogue has registers for at once, if each covers `height`.
/// A power of two.
int64_t rows_at_once(Op contraction, Coord columns, int64_t height);

/// Makes the element-wise work outside the sum go one `row` of instructions at a time, so that it
/// needs few registers.
void finish_row_by_row(const Region& region, Coord row);

} // namespace wavesmith::lowering
