// Plans the variants for a range of sizes, which the host then compiles one by one.
#pragma once

#include "choice.hpp"

#include <wavesmith/draft/estimate.hpp>

#include <memory>

namespace wavesmith::tiling {

/// The estimated cycles of one tiling, at whatever sizes the header's `for_size` holds.
using Timing = std::function<double()>;
struct Tuned {
  std::string name; ///< the same for the same code
  Timing timing;
};

/// What tile_contraction() would choose. `estimate` starts empty, and is kept for the next call.
std::optional<Tuned> try_contraction(Op kernel, Op contraction, const Wishes& wishes,
                                     std::shared_ptr<SumEstimate>& estimate);

/// Sets the header's `variants`. `tune` chooses for the header's `for_size`, with a result for each
/// kernel that it can estimate.
void plan_variants(Graph graph, const std::function<std::vector<Tuned>()>& tune);

} // namespace wavesmith::tiling
