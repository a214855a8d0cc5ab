// The formula's sums.
#pragma once

#include "host/reference/product.hpp"

namespace wavesmith::host {

/// The sum over the `summed` indices of a product whose factors have no order.
Array sum_over(ws_type type, std::vector<Factor> factors, const Space& summed,
               const std::vector<int64_t>& sizes, Regime regime);

} // namespace wavesmith::host
