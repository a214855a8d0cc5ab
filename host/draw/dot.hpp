// What the two drawings share: Graphviz's HTML labels, the colours and the frame.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::host::dot {

// Fills, by where the data lies.
constexpr const char* global = "#cfe2ff";
constexpr const char* lds = "#d1f0d5";
constexpr const char* matrix = "#ffdfb8";
constexpr const char* registers = "#fff6cc";
constexpr const char* waiting = "#ffd6d6";
constexpr const char* control = "#e6dcf5";

/// Any text as part of a label, cut after `longest` characters.
inline std::string text(std::string_view raw, size_t longest = 56) {
  std::string result;
  size_t length = 0;
  for (const char byte : raw) {
    const bool starts_character = (byte & 0xc0) != 0x80;
    if (starts_character && ++length > longest)
      return result + "…";
    // Graphviz expands \N and the like even here, and its XML parser trips over a lone "]".
    if (byte == '\\')
      result += "\\\\";
    else if (std::string_view("&<>\"]").find(byte) != std::string_view::npos)
      result += fmt::format("&#{};", static_cast<int>(byte));
    else
      result += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
  }
  return result;
}

/// The same on a few lines, broken at spaces.
inline std::string wrapped(std::string_view raw, int lines = 3) {
  constexpr size_t width = 44;
  const size_t space = raw.rfind(' ', width);
  if (raw.size() <= width || lines == 1 || space == std::string_view::npos)
    return text(raw, width);
  return text(raw.substr(0, space)) + "<br/>" + wrapped(raw.substr(space + 1), lines - 1);
}

/// These take parts of labels. Graphviz refuses an empty element.
inline std::string bold(const std::string& part) {
  return part.empty() ? part : "<b>" + part + "</b>";
}
inline std::string faint(const std::string& part) {
  return part.empty() ? part : R"(<font color="#555555" point-size="9">)" + part + "</font>";
}
inline std::string below(const std::string& part) { return part.empty() ? part : "<br/>" + part; }

inline std::string times(size_t count) { return count > 1 ? fmt::format(" ×{}", count) : ""; }

inline std::string row(const std::string& left, const std::string& right, const char* fill) {
  return fmt::format(R"(<tr><td align="left" bgcolor="{2}">{0}</td>)"
                     R"(<td align="left" bgcolor="{2}">{1}</td></tr>)",
                     left, right, fill);
}

/// The attributes of a node that is a table.
inline std::string table(const std::string& rows) {
  return fmt::format(R"(shape=plain, style="", label=<<table color="#777777" bgcolor="white" )"
                     R"(cellborder="0" cellspacing="0" cellpadding="3">{}</table>>)",
                     rows);
}

/// A name without the number that tells it from its copies.
inline std::string stem(Coord coordinate) {
  const std::string name = Expr(coordinate).text();
  return name.substr(0, name.find('.'));
}

/// The whole drawing, headed by the kernel's name, its formula and the last pass.
inline std::string drawing(Graph graph, const char* name, const char* settings,
                           const std::string& body) {
  const auto header = [&](const char* key) {
    const Value value = graph.root().get(key);
    return value && value.kind() == WS_VALUE_STRING ? text(value.string(), 100) : "";
  };
  const std::string pass = header("after");
  return fmt::format(R"(digraph {0} {{
graph [fontname="Helvetica", fontsize=12, labelloc=t, {1}, label=<{2} {0}{3}{4}>]
node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white,
      color="#777777", height=0, width=0, margin="0.12,0.05"]
edge [fontname="Helvetica", fontsize=9, color="#444444", arrowsize=0.6]
{5}}}
)",
                     name, settings, bold(header("name")), pass.empty() ? "" : " after " + pass,
                     below(faint(header("compute"))), body);
}

} // namespace wavesmith::host::dot
