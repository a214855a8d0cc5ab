// Compares a kernel's output with the formula's.
#pragma once

#include "host/check/problem.hpp"
#include "host/reference/expected.hpp"

namespace wavesmith::host {

struct Mismatch {
  std::string tensor;
  std::vector<int64_t> index;
  double got;
  double expected;
};

struct Comparison {
  int64_t elements = 0;
  int64_t mismatches = 0;
  int64_t exact = 0;     ///< elements that were allowed no error before the store's rounding
  int64_t undecided = 0; ///< elements that the inputs do not decide, such as 1 / 0
  int64_t saturated = 0; ///< elements whose finite expected value lies beyond the output's type
  double max_error = 0;  ///< the largest finite distance from the rounded expected value
  std::optional<Mismatch> first;

  /// `later` covers other elements, which come after these.
  void add(const Comparison& later);
};

/// An element is right if some value within the expected one's error rounds to it. `before` is
/// what `start` held before the kernel ran.
Comparison compare(const Layout& output, const unsigned char* start, const unsigned char* before,
                   const Expected& expected);

} // namespace wavesmith::host
