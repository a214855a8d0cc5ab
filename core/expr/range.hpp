// Interval and divisibility arithmetic. A bound that would overflow saturates.
#pragma once

#include <wavesmith/c/types.h>

#include <algorithm>
#include <numeric>

namespace wavesmith::core {

inline constexpr int64_t unbounded = INT64_MAX;

inline int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum))
    return a < 0 ? -unbounded : unbounded;
  return std::max(sum, -unbounded);
}

inline int64_t saturating_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product))
    return (a < 0) != (b < 0) ? -unbounded : unbounded;
  return std::max(product, -unbounded);
}

inline ws_facts exactly(int64_t value) {
  if (value == INT64_MIN)
    return {WS_TRANSLATION, -unbounded, unbounded, 1};
  return {WS_TRANSLATION, value, value, std::abs(value)};
}

inline ws_facts sum_of(const ws_facts& a, const ws_facts& b) {
  // A saturated bound stands for "no bound", which adding must not bring back into range.
  const bool no_min = a.min == -unbounded || b.min == -unbounded;
  const bool no_max = a.max == unbounded || b.max == unbounded;
  return {std::max(a.time, b.time), no_min ? -unbounded : saturating_add(a.min, b.min),
          no_max ? unbounded : saturating_add(a.max, b.max),
          std::gcd(a.multiple_of, b.multiple_of)};
}

inline ws_facts product_of(const ws_facts& a, const ws_facts& b) {
  const auto [min, max] = std::minmax({saturating_mul(a.min, b.min), saturating_mul(a.min, b.max),
                                       saturating_mul(a.max, b.min), saturating_mul(a.max, b.max)});
  const int64_t multiple = saturating_mul(a.multiple_of, b.multiple_of);
  return {std::max(a.time, b.time), min, max, multiple == unbounded ? a.multiple_of : multiple};
}

/// Facts that hold for a value that is one or the other.
inline ws_facts either_of(const ws_facts& a, const ws_facts& b) {
  return {std::max(a.time, b.time), std::min(a.min, b.min), std::max(a.max, b.max),
          std::gcd(a.multiple_of, b.multiple_of)};
}

} // namespace wavesmith::core
