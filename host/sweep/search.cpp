#include "host/sweep/search.hpp"

#include <algorithm>
#include <map>

namespace wavesmith::host::sweep {
namespace {

constexpr uint64_t generation = 8;
constexpr size_t parents = 4;
/// After so many repeats, the leaders' surroundings count as used up.
constexpr int patience = 50;

std::vector<const Variant*> ranked_by(const std::set<Variant>& tried, const Search::Cost& cost) {
  std::map<double, const Variant*> by_cost; // equal costs mostly mean equal code, so one will do
  for (const Variant& variant : tried)
    if (const std::optional<double> value = cost(variant))
      by_cost.emplace(*value, &variant);
  std::vector<const Variant*> ranked;
  for (auto entry = by_cost.begin(); entry != by_cost.end() && ranked.size() < parents; ++entry)
    ranked.push_back(entry->second);
  return ranked;
}

} // namespace

Search::Search(const Experiment& experiment, Variant problem)
    : experiment_(experiment), case_(std::move(problem)),
      is_partial_(experiment.search &&
                  std::cmp_less(experiment.search->budget, experiment.grid_size())),
      left_(is_partial_ ? experiment.search->budget : experiment.grid_size()),
      random_(is_partial_ ? experiment.search->seed : 0) {
  for (size_t i = 0; i < experiment.axes.size(); ++i)
    if (!experiment.axes[i].splits_cases() && experiment.axes[i].varied != 0)
      axes_.push_back(i);
}

/// People list values in order, so half of the changes go to one nearby.
Variant Search::mutated(Variant variant) {
  const size_t axis = axes_[below(axes_.size())];
  const auto count = static_cast<int>(experiment_.axes[axis].varied);
  int& pick = variant.picks[axis];
  pick = below(2) == 0 ? static_cast<int>(below(count))
                       : std::clamp(pick + static_cast<int>(below(5)) - 2, 0, count - 1);
  return variant;
}

/// A leader, with one or two changes, or with some of another leader's picks.
Variant Search::offspring(const std::vector<const Variant*>& ranked) {
  const uint64_t first = below(ranked.size());
  Variant variant = *ranked[std::min(first, below(ranked.size()))];
  const uint64_t way = below(4);
  if (way != 0)
    return way == 1 ? mutated(mutated(variant)) : mutated(variant);
  const Variant& other = *ranked[below(ranked.size())];
  for (const size_t axis : axes_)
    if (below(2) == 0)
      variant.picks[axis] = other.picks[axis];
  return variant;
}

std::vector<Variant> Search::next(const Cost& cost) {
  std::vector<Variant> proposed;
  if (!is_partial_) {
    for (const uint64_t count = std::exchange(left_, 0); proposed.size() < count;)
      proposed.push_back(experiment_.grid_variant(case_, proposed.size()));
    return proposed;
  }
  const uint64_t count = !adapts()        ? left_
                         : tried_.empty() ? (left_ + 2) / 3
                                          : std::min(left_, generation);
  const std::vector<const Variant*> ranked =
      adapts() ? ranked_by(tried_, cost) : decltype(ranked)();
  for (int repeats = 0; proposed.size() < count; ++repeats) {
    const Variant variant = ranked.empty() || repeats > patience
                                ? experiment_.grid_variant(case_, below(experiment_.grid_size()))
                                : offspring(ranked);
    if (tried_.insert(variant).second) {
      proposed.push_back(variant);
      repeats = 0;
    }
  }
  left_ -= count;
  return proposed;
}

} // namespace wavesmith::host::sweep
