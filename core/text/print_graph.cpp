#include "core/formats.hpp"
#include "core/graph/descent.hpp"
#include "core/text/code_text.hpp"
#include "core/text/expr_text.hpp"
#include "core/text/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wavesmith::core {

namespace {

using Texts = std::vector<std::string>;

std::string joined(const Texts& texts) { return fmt::format("{}", fmt::join(texts, ", ")); }

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    const size_t escape = std::string_view("\n\r\t\"\\").find(character);
    if (escape == std::string_view::npos)
      result += character;
    else
      result += {'\\', "nrt\"\\"[escape]};
  }
  return result + "\"";
}

Texts print_entries(Value table) {
  Texts texts;
  for (const auto& [key, value] : table.entries()) {
    const bool bare = is_plain_name(key.starts_with('%') ? key.substr(1) : key);
    texts.push_back(fmt::format("{}: {}", bare ? key : in_quotes(key), print_value(value)));
  }
  return texts;
}

class GraphPrinter {
public:
  GraphPrinter(Graph graph, Labels& labels) : graph_(graph), labels_(labels) {}

  std::string print() {
    text_ = fmt::format("wavesmith graph {}\n", graph_format.version);
    print_header(false);
    for (const OpKind& kind : store_of(graph_).control.declared_kinds())
      print_kind(kind);

    text_ += "\ncoordinates {\n";
    for (const Coord coordinate : graph_.coordinates())
      print_coordinate(coordinate);
    for (const Coord coordinate : printed_)
      if (const Edge edge = coordinate.definition(); edge && edge.outputs()[0] == coordinate)
        print_edge(edge);

    text_ += "}\n";
    print_header(true);
    text_ += "\ncontrol {\n";
    print_region(graph_.root().body(), "  ");
    return text_ + "}\n" + print_code(graph_);
  }

private:
  /// Entries that mention coordinates must wait until those are defined.
  void print_header(bool with_coordinates) {
    for (const auto& [key, value] : graph_.root().attributes().entries()) {
      bool mentions_any = false;
      visit_exprs(value,
                  [&](Expr expr) { mentions_any = mentions_any || !references(expr).empty(); });
      if (mentions_any == with_coordinates)
        text_ += fmt::format("{}: {}\n", key, print_value(value));
    }
  }

  void print_kind(const OpKind& kind) {
    Texts reads;
    Texts writes;
    for (const Role& role : kind.roles) {
      if (role.reads)
        reads.push_back(in_quotes(role.name));
      if (role.writes)
        writes.push_back(in_quotes(role.name));
    }
    text_ += fmt::format("kind {}(reads: [{}], writes: [{}])\n", kind.name, joined(reads),
                         joined(writes));
  }

  /// What its attributes mention comes first, since the reader takes one pass.
  void print_coordinate(Coord coordinate) {
    if (!seen_.insert(coordinate).second)
      return;
    const Descent descent(store_of(graph_));
    const Value attributes = coordinate.attributes();
    visit_exprs(attributes, [&](Expr expr) {
      for (const Coord used : references(expr))
        print_coordinate(used);
    });
    printed_.push_back(coordinate);
    text_ += fmt::format("  {} = {}({})\n", spelling(coordinate), coordinate.kind(),
                         joined(print_entries(attributes)));
  }

  void print_edge(Edge edge) {
    Texts outputs;
    for (const Coord output : edge.outputs())
      outputs.emplace_back(spelling(output));
    Texts inputs;
    for (const Expr input : edge.inputs())
      inputs.push_back(print_expr(input));
    text_ += fmt::format("  {} <- {}({})\n", joined(outputs), edge.kind(), joined(inputs));
  }

  void print_region(const Region& region, const std::string& indent) {
    const std::vector<Op> ops = region.ops();
    const auto follows_line_above = [&](size_t i) {
      return ops[i].predecessors() == (i == 0 ? std::vector<Op>{} : std::vector{ops[i - 1]});
    };
    std::set<Op> named;
    for (size_t i = 0; i < ops.size(); ++i)
      if (!follows_line_above(i))
        for (const Op predecessor : ops[i].predecessors())
          named.insert(predecessor);

    for (size_t i = 0; i < ops.size(); ++i) {
      text_ += indent;
      if (named.contains(ops[i]))
        text_ += fmt::format("@{} = ", labels_.emplace(ops[i], labels_.size() + 1).first->second);
      text_ += print_op(ops[i]);
      if (!follows_line_above(i))
        print_predecessors(ops[i]);
      print_regions(ops[i], indent);
      text_ += "\n";
    }
  }

  void print_predecessors(Op op) {
    std::set<size_t> labels;
    for (const Op predecessor : op.predecessors())
      labels.insert(labels_.at(predecessor));
    text_ += labels.empty() ? " after []" : fmt::format(" after [@{}]", fmt::join(labels, ", @"));
  }

  void print_regions(Op op, const std::string& indent) {
    for (ws_branch branch = 0; branch < store_of(graph_).control[op.raw()].regions.size();
         ++branch) {
      if (branch == WS_ELSE && op.body(branch).ops().empty())
        continue;
      text_ += branch == WS_ELSE ? " else {\n" : " {\n";
      print_region(op.body(branch), indent + "  ");
      text_ += indent + "}";
    }
  }

  const char* spelling(Coord coordinate) const {
    return store_of(graph_).coordinates[coordinate.raw()].spelling;
  }

  Graph graph_;
  std::string text_;
  std::set<Coord> seen_;
  std::vector<Coord> printed_;
  Labels& labels_;
};

} // namespace

std::string print_value(Value value) {
  switch (value.kind()) {
  case WS_VALUE_STRING: return in_quotes(value.string());
  case WS_VALUE_TABLE: return "{" + joined(print_entries(value)) + "}";
  case WS_VALUE_LIST: {
    Texts items;
    for (const Value item : value.items())
      items.push_back(print_value(item));
    return "[" + joined(items) + "]";
  }
  default: return print_expr(value.expr());
  }
}

std::string print_op(Op op) {
  Texts parts;
  for (const auto& [role, coordinate] : op.connections())
    parts.push_back(fmt::format("{}: {}", role, print_expr(coordinate)));
  for (std::string& attribute : print_entries(op.attributes()))
    parts.push_back(std::move(attribute));
  return fmt::format("{}({})", op.kind(), joined(parts));
}

std::string print_graph(Graph graph, Labels& labels) { return GraphPrinter(graph, labels).print(); }

std::string print_graph(Graph graph) {
  Labels labels;
  return print_graph(graph, labels);
}

} // namespace wavesmith::core
