// A long reduction with few results would leave most of the device idle. So workgroups each take a
// share of its terms, and a second reduction combines their results, always in the same order.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// Whether that pays, at the sizes of `--for-size` or else at likely ones.
bool wants_shares(const Values& values, Op reduce);

/// Makes `reduce` combine the results of the shares. Returns the Reduce that gives those. The terms
/// must depend on no other reduction.
Op divide_into_shares(const Values& values, Op reduce);

} // namespace wavesmith::fusion
