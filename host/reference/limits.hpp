// The ends of each type's range.
#pragma once

#include <wavesmith/draft/numeric.hpp>

#include <cmath>

namespace wavesmith::host {

/// The bits of a value that a kernel is to read. A store would saturate where e5m2 has infinity.
constexpr uint64_t encode_input(ws_type type, double value) {
  return encode(type, value) +
         (type == WS_E5M2 && (value == INFINITY || value == -INFINITY) ? 1 : 0);
}

} // namespace wavesmith::host
