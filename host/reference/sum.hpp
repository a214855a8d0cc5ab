// The formula's sums.
#pragma once

#include "host/reference/product.hpp"

namespace wavesmith::host {

/// The sum over the `summed` indices of a product whose factors have no order. `is_merged` says
/// that a kernel may get it from the means of its parts.
Array sum_over(ws_type type, std::vector<Factor> factors, const std::optional<Term>& condition,
               const Space& summed, const std::vector<int64_t>& sizes, Regime regime,
               bool is_merged, Narrowing narrowing = {});

} // namespace wavesmith::host
