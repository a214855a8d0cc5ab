// Gives a sum of products an axis that only one of its sides has, to serve as its rows.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith {

/// If one side is the same over blocks of an axis, as `B[i/8,n,k]` is, the whole kernel gets two
/// axes in its place: the block, and the place within it.
void split_shared_axis(Op sum);

/// For a product of a vector and a matrix, if its results are weighted by their maximum. With one
/// row, all that can stay in registers.
void add_single_row(Op sum);

} // namespace wavesmith
