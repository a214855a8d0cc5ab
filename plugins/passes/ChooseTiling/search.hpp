// Finds the tile and the waves with the least estimated time.
#pragma once

#include "choice.hpp"

#include <wavesmith/draft/estimate.hpp>

namespace wavesmith::tiling {

struct Search {
  Target target;
  const SumEstimate& estimate;
  int64_t edge; ///< of the instruction
  int64_t products;
  std::array<std::optional<int64_t>, 3> sizes; ///< expected, of the rows, columns and depth
  Sizes depths;                                ///< the shallowest first
  bool may_split;
  int64_t block; ///< of the columns that are reduced together
  int64_t least_load_bytes = estimate.step().has_computed_subscripts() ? 16 : 8;

  /// `usual` is the answer if no other tile suits.
  Sizes fastest_tile(const Sizes& usual, const std::function<bool(const Sizes&)>& fits) const;
  Sizes fastest_waves(const Sizes& tile, const Sizes& usual) const;
};

} // namespace wavesmith::tiling
