// The formula's sums.
#pragma once

#include "host/reference/term.hpp"

namespace wavesmith::host {

/// A term whose value is the sum of `operand` over the `summed` indices.
Term sum_over(const Term& operand, const Space& summed, const std::vector<int64_t>& sizes,
              Regime regime);

} // namespace wavesmith::host
