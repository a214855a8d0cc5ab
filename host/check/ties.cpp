#include "host/check/ties.hpp"

#include <algorithm>

namespace wavesmith::host {
namespace {

/// Further than any tile or step reaches, so the comparison is not of a size.
constexpr int64_t max_gap = 1024;

std::map<int64_t, int64_t> read_gaps(Value coverage) {
  const std::vector<int64_t> offsets = coverage["comparisons"].integers();
  const std::vector<int64_t> gaps = coverage["gaps"].integers();
  std::map<int64_t, int64_t> found;
  for (size_t i = 0; i < std::min(offsets.size(), gaps.size()); ++i)
    if (-max_gap <= gaps[i] && gaps[i] <= max_gap)
      found.emplace(offsets[i], gaps[i]);
  return found;
}

} // namespace

void Ties::add_start(Value coverage, size_t call, double cost) {
  for (const auto& [offset, gap] : read_gaps(coverage)) {
    if (gap == 0) {
      tied_.insert(offset);
      leads_.erase(offset);
    } else if (!tied_.contains(offset)) {
      const Lead lead{call, cost, gap};
      Lead& kept = leads_.try_emplace(offset, lead).first->second;
      kept = cost < kept.cost ? lead : kept;
    }
  }
}

void Ties::add_result(Value coverage) {
  for (const auto& [offset, gap] : read_gaps(coverage))
    if (gap == 0 && leads_.erase(offset) != 0)
      tied_by_[offset] = last_index_;
}

/// Nothing says which size a comparison tests, but its neighbour's is likely. A size mostly stands
/// on the right, as a limit.
std::optional<Ties::Move> Ties::move_for(int64_t offset, const Lead& lead) const {
  std::vector<size_t> indices = indices_;
  if (const auto after = tied_by_.lower_bound(offset); after != tied_by_.begin())
    std::ranges::stable_partition(indices, [&](size_t i) { return i == std::prev(after)->second; });
  for (const int64_t shift : {-lead.gap, lead.gap})
    for (const size_t index : indices)
      if (const Move move{lead.call, index, shift}; !made_.contains(move))
        return move;
  return std::nullopt;
}

/// Comparisons take turns, so that those which no size decides do not use up the calls.
std::optional<Ties::Move> Ties::next() {
  while (!leads_.empty() && !indices_.empty()) {
    const auto chosen = std::ranges::min_element(
        leads_, {}, [&](const auto& entry) { return entry.second.tries / indices_.size(); });
    const std::optional<Move> move = move_for(chosen->first, chosen->second);
    if (!move) {
      leads_.erase(chosen);
      continue;
    }
    ++chosen->second.tries;
    made_.insert(*move);
    last_index_ = move->index;
    return move;
  }
  return std::nullopt;
}

} // namespace wavesmith::host
