// Draws the coordinate graph, with the connections that operations make between its nodes.
#include "core/text/text.hpp"
#include "host/draw/dot.hpp"
#include "host/draw/draw.hpp"

#include <wavesmith/find.hpp>

#include <fmt/format.h>

namespace wavesmith::host {
namespace {

constexpr const char* derives = "";
constexpr const char* addresses = R"(style=dashed, color="#999999")";

/// Single values appear by name in the labels. Arrows from them would hide all others.
bool is_scalar(Coord coordinate) {
  return coordinate.is("Parameter") || coordinate.is("Argument") || coordinate.is("Variable");
}

const char* fill_of(Coord coordinate) {
  if (coordinate.is_storage())
    return coordinate.is("Tensor") ? dot::global : coordinate.is("LDS") ? dot::lds : dot::registers;
  if (coordinate.is("ForLoop") || coordinate.is("Unroll"))
    return dot::control;
  return coordinate.is("Dimension") || coordinate.is("Argument") ? "white" : dot::matrix;
}

std::string definition_of(Coord coordinate) {
  const Edge edge = coordinate.definition();
  if (!edge)
    return "";
  std::vector<std::string> inputs;
  for (const Expr input : edge.inputs())
    inputs.push_back(input.text());
  const std::vector<Coord> outputs = edge.outputs();
  std::string text = fmt::format("{}({})", edge.kind(), fmt::join(inputs, ", "));
  if (outputs.size() > 1)
    text += fmt::format(", {} of {}", std::ranges::find(outputs, coordinate) - outputs.begin() + 1,
                        outputs.size());
  return text;
}

std::string kind_of(Coord coordinate) {
  std::string kind(coordinate.kind());
  if (coordinate.is_storage())
    kind += fmt::format(" of {}", type_name(coordinate.type()));
  for (const char* key : {"size", "sizes", "slots"})
    if (const Value value = coordinate.get(key))
      kind += fmt::format(", {} {}", key, core::print_value(value));
  return kind;
}

/// A tile's dimensions are written out, since arrows from them all would make a thicket.
std::string label_of(Coord coordinate, size_t copies) {
  std::string label = dot::bold(dot::text(Expr(coordinate).text())) + dot::times(copies) +
                      dot::below(dot::wrapped(definition_of(coordinate)));
  const auto note = [&](const std::string& text) {
    label += dot::below(dot::faint(dot::wrapped(text)));
  };
  note(kind_of(coordinate));
  const std::vector<Value> axes = coordinate.get("axes").items();
  const std::vector<Value> layout = coordinate.get("layout").items();
  if (const char* key = coordinate.is("WaveTile") ? "dims" : "axes"; coordinate.get(key))
    note(fmt::format("{} {}", key, core::print_value(coordinate.get(key))));
  for (size_t i = 0; i < std::min(axes.size(), layout.size()); ++i)
    note(core::print_value(axes[i]) + " = " + core::print_value(layout[i]));
  return label;
}

std::string row_for(Coord coordinate, const std::string& text) {
  return dot::row(dot::bold(dot::text(Expr(coordinate).text())), dot::text(text),
                  fill_of(coordinate));
}

class CoordinateDrawing {
public:
  CoordinateDrawing(Graph graph, bool fold) : graph_(graph), fold_(fold) {}

  std::string draw() {
    std::vector<Coord> coordinates = graph_.coordinates();
    std::erase_if(coordinates, is_scalar);
    std::map<Coord, size_t> copies;
    for (const Coord coordinate : coordinates)
      ++copies[shown(coordinate)];
    for (const Coord coordinate : coordinates)
      numbers_.emplace(coordinate, numbers_.size() + 1);
    for (const Coord coordinate : coordinates)
      draw_definition(coordinate);
    for (const Op op : graph_.ops())
      draw_connections(op);
    std::string loose;
    for (const Coord coordinate : coordinates) {
      if (shown(coordinate) != coordinate)
        continue;
      if (coordinate.is_storage() || linked_.contains(coordinate))
        draw_node(coordinate, copies.at(coordinate));
      else
        loose += row_for(coordinate, kind_of(coordinate));
    }
    draw_table("indices", "Other indices", loose);
    std::string arguments;
    for (const Coord argument : graph_.coordinates("Argument"))
      arguments += row_for(argument, core::print_value(argument.get("value")));
    draw_table("arguments", "Arguments", arguments);
    return dot::drawing(graph_, "coordinates", "ranksep=0.45, nodesep=0.2", text_);
  }

private:
  /// The coordinate whose node stands for this one.
  Coord shown(Coord coordinate) const {
    return fold_ ? origin_of(coordinate, "Duplicate") : coordinate;
  }

  void draw_node(Coord coordinate, size_t copies) {
    const size_t number = numbers_.at(coordinate);
    text_ += fmt::format("c{} [{}fillcolor=\"{}\", label=<{}>]\n", number,
                         coordinate.is_storage() ? "style=filled, " : "", fill_of(coordinate),
                         label_of(coordinate, copies));
  }

  void draw_definition(Coord coordinate) {
    if (const Edge edge = coordinate.definition())
      for (const Expr input : edge.inputs())
        for (const Coord source : references(input))
          arrow(source, coordinate, derives);
  }

  /// From the indices of an access to its memory, and from what an operation reads to what it
  /// writes.
  void draw_connections(Op op) {
    if (const Coord tensor = op.connection("tensor"))
      arrows_from(op.get("index"), tensor);
    if (const Coord lds = op.connection("lds"))
      arrows_from(op.get("position"), lds);
    if (!regions_of(op).empty())
      return;
    const std::string moves = fmt::format(
        R"(penwidth=2, color="#2b6cb0", fontcolor="#2b6cb0", label=< {}>)", dot::text(op.kind()));
    const std::vector<Effect> effects = op.effects();
    for (const Effect& read : effects)
      for (const Effect& write : effects)
        if (!read.writes && write.writes)
          arrow(read.storage, write.storage, moves);
  }

  /// Tables go below the rest, where they do not push it apart.
  void draw_table(const char* name, const char* title, const std::string& rows) {
    if (!rows.empty())
      text_ += fmt::format("{{ rank=sink {} [{}] }}\n", name,
                           dot::table(dot::row(title, "", "#eeeeee") + rows));
  }

  void arrows_from(Value indices, Coord storage) {
    if (indices)
      visit_exprs(indices, [&](Expr index) {
        for (const Coord source : references(index))
          arrow(source, storage, addresses);
      });
  }

  void arrow(Coord from, Coord to, std::string_view attributes) {
    if (is_scalar(from) || is_scalar(to) || shown(from) == shown(to))
      return;
    const std::string line = fmt::format("c{} -> c{} [{}]\n", numbers_.at(shown(from)),
                                         numbers_.at(shown(to)), attributes);
    if (arrows_.insert(line).second)
      text_ += line;
    linked_.insert({from, to});
  }

  Graph graph_;
  bool fold_;
  std::map<Coord, size_t> numbers_;
  std::set<std::string> arrows_;
  std::set<Coord> linked_;
  std::string text_;
};

} // namespace

std::string draw_coordinates(Graph graph, bool fold) {
  return CoordinateDrawing(graph, fold).draw();
}

} // namespace wavesmith::host
