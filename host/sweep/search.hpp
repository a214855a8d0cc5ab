// Decides which variants of one case to try.
#pragma once

#include "host/sweep/experiment.hpp"

#include <functional>
#include <random>
#include <set>

namespace wavesmith::host::sweep {

/// It proposes in generations of a fixed size, so that what it tries depends on the seed and the
/// results alone, and never on how many workers there are or on which finishes first.
class Search {
public:
  /// Less is better; a variant that is not right has none.
  using Cost = std::function<std::optional<double>(const Variant&)>;

  Search(const Experiment& experiment, Variant problem);

  /// Whether later generations depend on the results of earlier ones.
  bool adapts() const { return is_partial_ && experiment_.search && experiment_.search->adapts; }
  /// None once it is done. If it adapts, `cost` must know all that it has proposed.
  std::vector<Variant> next(const Cost& cost);

private:
  Variant mutated(Variant variant);
  Variant offspring(const std::vector<const Variant*>& ranked);
  uint64_t below(uint64_t bound) { return random_() % bound; }

  const Experiment& experiment_;
  Variant case_;
  std::vector<size_t> axes_; ///< those that vary within a case
  bool is_partial_;
  uint64_t left_;
  std::mt19937_64 random_;
  std::set<Variant> tried_;
};

} // namespace wavesmith::host::sweep
