#include "host/difference/difference.hpp"

#include "host/difference/matches.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wavesmith::host {
namespace {

struct Line {
  size_t indent;
  std::string_view text;
};

std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    const size_t indent = text.find_first_not_of(' ');
    if (!text.starts_with("after: "))
      lines.push_back({indent, text.substr(indent, end - indent)});
    text.remove_prefix(end + 1);
  }
  return lines;
}

/// The start of the line that opens the block around one line.
std::string heading_of(const std::vector<Line>& lines, size_t line) {
  constexpr size_t longest = 60;
  const char* arm = "";
  size_t inside = lines[line].indent;
  for (size_t i = line; i-- > 0;) {
    const std::string_view text = lines[i].text;
    if (lines[i].indent >= inside || !text.ends_with('{'))
      continue;
    if (text != "} else {")
      return fmt::format("{}{:.{}}", arm, text.substr(0, text.size() - 2), longest);
    arm = "else of ";
    inside = lines[i].indent + 1;
  }
  return "graph";
}

struct Row {
  char mark;
  Line line;
  size_t place; ///< in the new text
};

std::vector<Row> rows_of(const std::vector<Line>& old_lines, const std::vector<Line>& lines) {
  const auto texts = [](const std::vector<Line>& all) {
    std::vector<std::string_view> own(all.size());
    std::ranges::transform(all, own.begin(), &Line::text);
    return own;
  };
  std::vector<Match> matches = matching_lines(texts(old_lines), texts(lines));
  matches.emplace_back(old_lines.size(), lines.size());
  std::vector<Row> rows;
  Match at{0, 0};
  for (const Match& match : matches) {
    for (; at.first < match.first; ++at.first)
      rows.push_back({'-', old_lines[at.first], at.second});
    for (; at.second <= match.second && at.second < lines.size(); ++at.second)
      rows.push_back({at.second < match.second ? '+' : ' ', lines[at.second], at.second});
    ++at.first;
  }
  return rows;
}

} // namespace

std::string graph_difference(std::string_view before, std::string_view after,
                             std::string_view pass) {
  constexpr size_t context = 3;
  const std::vector<Line> lines = lines_of(after);
  const std::vector<Row> rows = rows_of(lines_of(before), lines);
  std::string text;
  bool is_in_hunk = false;
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto near = std::span(rows).first(std::min(i + context + 1, rows.size()));
    const bool is_shown = std::ranges::any_of(near.subspan(i - std::min(i, context)),
                                              [](const Row& row) { return row.mark != ' '; });
    const auto& [mark, line, place] = rows[i];
    if (is_shown && !is_in_hunk)
      text += fmt::format("@@ {} @@\n", heading_of(lines, std::min(place, lines.size() - 1)));
    if (is_shown)
      text += fmt::format("{}{:{}}{}\n", mark, "", line.indent, line.text);
    is_in_hunk = is_shown;
  }
  return text.empty() ? text : fmt::format("--- before {0}\n+++ after {0}\n{1}", pass, text);
}

} // namespace wavesmith::host
