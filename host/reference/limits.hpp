// The ends of each type's range.
#pragma once

#include <wavesmith/draft/numeric.hpp>

#include <cmath>

namespace wavesmith::host {

inline double largest_finite(ws_type type) {
  const uint64_t top = encode(type, INFINITY);
  return decode(type, std::isinf(decode(type, top)) ? top - 1 : top);
}

/// The least subnormal number is to this as the step after 1 is to 1.
inline double least_normal(ws_type type) {
  return decode(type, 1) / (decode(type, encode(type, 1) + 1) - 1);
}

} // namespace wavesmith::host
