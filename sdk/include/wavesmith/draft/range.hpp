// How many bits an integer needs.
#pragma once

#include <wavesmith/expr.hpp>

namespace wavesmith {

/// The values that an integer or a bool can take: all those of its type, if it may wrap.
struct Range {
  explicit Range(Expr expr) {
    const ws_facts facts = expr.facts();
    const int64_t most = largest_integer(expr.type());
    const int64_t least = least_integer(expr.type());
    const bool wraps = facts.min < least || facts.max > most;
    min = wraps ? least : facts.min;
    max = wraps ? most : facts.max;
  }

  // A word has 32 bits.
  bool fits_signed() const { return min >= INT32_MIN && max <= INT32_MAX; }
  bool fits_unsigned() const { return min >= 0 && max <= UINT32_MAX; }
  bool fits_word() const { return fits_signed() || fits_unsigned(); }

  int64_t min;
  int64_t max;
};

} // namespace wavesmith
