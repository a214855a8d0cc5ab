// Turns wishes such as "two tiles and an odd part of one" into sizes that a request allows.
#pragma once

#include "host/check/survey.hpp"

#include <random>

namespace wavesmith::host {

/// What follows the last whole tile or step.
enum class Edge { Exact, Vectors, Odd, Any, One, AllButOne };

/// Measures out one index: in tiles if workgroups divide it, and otherwise in steps of its loop.
struct Ruler {
  Division division;
  bool is_tiled = false;
  int64_t unit = 1;  ///< [assume] asks for multiples of this
  int64_t least = 1; ///< the same as `most` if a flag fixes the size
  int64_t most = INT32_MAX;
  int64_t depth = 0; ///< what turns its loop several times, if it is not tiled

  bool is_open() const { return least < most; }
  /// A tile, or else a part of the depth that is no more than about an eighth.
  int64_t step() const;
  int64_t steps_in_depth() const;
  /// The nearest size that is allowed, rounding up.
  int64_t allowed(int64_t size) const;
  int64_t size(int64_t steps, Edge edge, std::mt19937& random) const;
};

std::vector<Ruler> make_rulers(const Request& request, const Survey& survey);

struct Budget {
  double tiles;
  double elements; ///< of the largest tensor
  double terms;
};

/// Shrinks sizes until they meet the budget, as far as flags let it. Those for which `matters`
/// holds go last.
Sizes fitted(const formula::Signature& signature, const std::vector<Ruler>& rulers, Sizes sizes,
             Budget budget, const std::function<bool(size_t)>& matters);

} // namespace wavesmith::host
