// Help for a name that is not known.
#pragma once

#include <algorithm>
#include <cctype>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace wavesmith {

/// The fewest edits of one letter that turn `a` into `b`, whatever their case.
inline size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (lower(letter) == lower(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

/// One letter more, fewer or other, or two swapped.
inline bool is_near_miss(std::string_view a, std::string_view b) {
  const size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  while (!a.empty() && !b.empty() && a.back() == b.back()) {
    a.remove_suffix(1);
    b.remove_suffix(1);
  }
  return std::max(a.size(), b.size()) == 1 ||
         (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

/// The end of a message: "; did you mean 'x'?" if a known name is near, else all the choices.
inline std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty())
    return "; there are none";
  const std::string& nearest = *std::ranges::min_element(
      known, {}, [&](const std::string& other) { return edit_distance(name, other); });
  if (edit_distance(name, nearest) * 2 <= std::max(name.size(), nearest.size()))
    return "; did you mean '" + nearest + "'?";
  std::string choices;
  for (const std::string& other : known)
    choices += (choices.empty() ? "; the choices are " : ", ") + other;
  return choices;
}

} // namespace wavesmith
