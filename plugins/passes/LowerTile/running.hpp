// Sums that follow a maximum as it rises.
#pragma once

#include <wavesmith/draft/chain.hpp>

namespace wavesmith {

/// The terms of a maximum in a loop, in a tile that may be changed in place. A positive factor of
/// them all is left out, and joins the one multiplication that an exponential needs anyway.
struct Terms {
  explicit Terms(Op largest);

  Coord tile;
  Expr slope; ///< that factor
  Op unusual; ///< a Conditional that applies it at once if it is not fit for that, or empty
};

/// Has `weight` use the maximum so far, and rescales the `sums` whenever that has risen.
void follow_maximum(Op largest, const Terms& terms, Op weight, const std::vector<Coord>& sums);

} // namespace wavesmith
