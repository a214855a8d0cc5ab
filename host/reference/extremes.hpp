// The formula's reductions by max, min and argmax.
#pragma once

#include "host/reference/term.hpp"

namespace wavesmith::host {

/// ArgMax counts from the first point of `reduced`.
Array extreme_over(formula::Kind kind, const Term& term, const std::optional<Term>& condition,
                   const Space& reduced, const std::vector<int64_t>& sizes, Regime regime);

} // namespace wavesmith::host
