#include "host/difference/matches.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace wavesmith::host {
namespace {

using Lines = std::span<const std::string_view>;

/// The longest series of lines that stand once in each stretch, and in the same order.
std::vector<Match> anchors(Lines before, Lines after, Match from, Match to) {
  std::unordered_map<std::string_view, std::pair<Match, size_t>> seen; // counts, and the new place
  for (size_t i = from.first; i < to.first; ++i)
    ++seen[before[i]].first.first;
  for (size_t i = from.second; i < to.second; ++i) {
    ++seen[after[i]].first.second;
    seen[after[i]].second = i;
  }
  std::vector<Match> ends; // the earliest end of a series of each length
  std::unordered_map<size_t, Match> previous;
  for (size_t i = from.first; i < to.first; ++i)
    if (const auto& [counts, place] = seen[before[i]]; counts == Match{1, 1}) {
      const auto longer = std::ranges::lower_bound(ends, place, {}, &Match::second);
      if (longer != ends.begin())
        previous[i] = longer[-1];
      (longer == ends.end() ? ends.emplace_back() : *longer) = {i, place};
    }
  for (size_t length = ends.size(); length > 1; --length)
    ends[length - 2] = previous.at(ends[length - 1].first);
  return ends;
}

void match(Lines before, Lines after, Match from, Match to, std::vector<Match>& found) {
  const auto both_go_on = [&] { return from.first < to.first && from.second < to.second; };
  for (; both_go_on() && before[from.first] == after[from.second]; ++from.first, ++from.second)
    found.push_back(from);
  const size_t end = to.first;
  for (; both_go_on() && before[to.first - 1] == after[to.second - 1]; --to.second)
    --to.first;
  const std::vector<Match> inner = anchors(before, after, from, to);
  for (const Match& anchor : inner)
    match(before, after, std::exchange(from, anchor), anchor, found);
  if (!inner.empty())
    match(before, after, from, to, found);
  for (; to.first < end; ++to.first, ++to.second)
    found.push_back(to);
}

} // namespace

std::vector<Match> matching_lines(Lines before, Lines after) {
  std::vector<Match> found;
  match(before, after, {0, 0}, {before.size(), after.size()}, found);
  return found;
}

} // namespace wavesmith::host
