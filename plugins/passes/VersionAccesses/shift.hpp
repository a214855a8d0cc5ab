// Wide loads for a sum whose rows end inside a vector.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::versions {

/// The order of a sum's terms is free. So the vector that would pass a row's end is moved back
/// until it ends there, in both operands alike, and the terms that it then repeats are zeroed. Rows
/// that are shorter than a vector go to the loop's tail.
void shift_last_vectors(Op loop);

} // namespace wavesmith::versions
