#include "host/difference/difference.hpp"

#include <dtl/dtl.hpp>
#include <fmt/core.h>

namespace wavesmith::host {
namespace {

struct Line {
  size_t indent;
  std::string_view text;

  bool operator==(const Line& other) const { return text == other.text; }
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

} // namespace

std::string graph_difference(std::string_view before, std::string_view after,
                             std::string_view pass) {
  const std::vector<Line> lines = lines_of(after);
  dtl::Diff<Line> diff(lines_of(before), lines);
  diff.compose();
  diff.composeUnifiedHunks();
  std::string text;
  for (const auto& hunk : diff.getUniHunks()) {
    text += fmt::format("@@ {} @@\n", heading_of(lines, hunk.c - 1));
    for (const auto* part : {&hunk.common[0], &hunk.change, &hunk.common[1]})
      for (const auto& [own, edit] : *part) {
        const bool is_gone = edit.type == dtl::SES_DELETE;
        const Line& line = is_gone ? own : lines.at(edit.afterIdx - 1);
        const char mark = is_gone ? '-' : edit.type == dtl::SES_ADD ? '+' : ' ';
        text += fmt::format("{}{:{}}{}\n", mark, "", line.indent, line.text);
      }
  }
  return text.empty() ? text : fmt::format("--- before {0}\n+++ after {0}\n{1}", pass, text);
}

} // namespace wavesmith::host
