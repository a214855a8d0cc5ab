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
