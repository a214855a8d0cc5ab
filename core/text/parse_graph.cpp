#include "core/formats.hpp"
#include "core/graph/store.hpp"
#include "core/text/code_text.hpp"
#include "core/text/expr_text.hpp"
#include "core/text/text.hpp"
#include "core/text/type_spellings.hpp"

#include <algorithm>
#include <map>

namespace wavesmith::core {

namespace {

class GraphParser {
public:
  GraphParser(Graph graph, std::string_view text, std::string_view file)
      : graph_(graph), store_(store_of(graph)), scanner_(text, file) {
    store_.file = file;
  }

  void parse() {
    version();
    while (header_line("coordinates")) {
    }
    scanner_.expect("{");
    while (!scanner_.accept("}"))
      coordinate_or_edge();
    while (header_line("control")) {
    }
    region(graph_.root().body());
    while (scanner_.accept_word("code"))
      parse_code(graph_, scanner_, [&] { return value(); });
    if (!scanner_.at_end())
      scanner_.unexpected("the end of the text");
  }

private:
  void version() {
    scanner_.expect_word("wavesmith");
    const int line = scanner_.line();
    scanner_.expect_word("graph");
    if (scanner_.line() != line && !scanner_.sees_number())
      return;
    const size_t position = scanner_.position();
    const std::string objection =
        graph_format.objection(scanner_.sees_number() ? whole_number() : 0);
    if (!objection.empty())
      scanner_.error_at(position, objection);
  }

  int64_t whole_number() {
    const size_t position = scanner_.position();
    if (!scanner_.sees_number())
      scanner_.unexpected("a number");
    bool is_real = false;
    const ws_scalar number = scanner_.number(is_real);
    if (is_real)
      scanner_.error_at(position, "expected a whole number");
    return number.integer;
  }

  /// False once the header has ended. Before a colon, any name is a key.
  bool header_line(std::string_view next_section) {
    const size_t position = scanner_.position();
    const std::string key = scanner_.name();
    if (key == next_section && !scanner_.sees(":"))
      return false;
    if (key == "kind" && !scanner_.sees(":")) {
      const std::string name = scanner_.name();
      scanner_.expect("(");
      const Value roles = made(position, fields(")"));
      scanner_.blame(position, [&] {
        detail::call<&ws_api::kind_declare>(graph_.context(), name.c_str(), roles["reads"].raw(),
                                            roles["writes"].raw());
      });
      return true;
    }
    scanner_.expect(":");
    if (graph_.root().get(key.c_str()))
      scanner_.error_at(position, key + " is given twice");
    graph_.root().set(key.c_str(), key == "types" ? types() : value());
    return true;
  }

  /// Of what was read from `position` on, which may pass a limit.
  Value made(size_t position, const Data& data) const {
    return scanner_.blame(position, [&] { return graph_.value(data); });
  }

  Value value() {
    return scanner_.nested([&] {
      const size_t position = scanner_.position();
      if (scanner_.sees("\""))
        return made(position, scanner_.string());
      if (scanner_.accept("{"))
        return made(position, fields("}"));
      if (!scanner_.accept("["))
        return made(position, parse_expr(graph_, scanner_));
      std::vector<Value> items;
      scanner_.list("]", [&] { items.push_back(value()); });
      return made(position, items);
    });
  }

  /// The name of a type, or a table of them, in any of the usual spellings.
  Value types() {
    const size_t position = scanner_.position();
    const Value given = value();
    return scanner_.blame(position, [&] { return respelled(given); });
  }

  Value respelled(Value given) const {
    if (given.kind() == WS_VALUE_STRING)
      return graph_.value(plain_type_name(std::string(given.string())));
    if (given.kind() != WS_VALUE_TABLE)
      return given;
    Fields table;
    for (const auto& [name, type] : given.entries())
      table.emplace_back(name, respelled(type));
    return graph_.value(table);
  }

  Fields fields(std::string_view close) {
    const bool are_attributes = close == ")";
    Fields result;
    std::set<std::string> keys;
    scanner_.list(close, [&] {
      const size_t position = scanner_.position();
      const std::string key = scanner_.sees("\"") ? scanner_.string() : scanner_.coordinate_name();
      if (!keys.insert(key).second)
        scanner_.error_at(position, key + " is given twice");
      scanner_.expect(":");
      result.emplace_back(key, key == "type" && are_attributes ? types() : value());
    });
    return result;
  }

  void coordinate_or_edge() {
    const size_t position = scanner_.position();
    const int line = scanner_.line();
    const std::string spelling = scanner_.coordinate_name();
    if (!scanner_.accept("=")) {
      edge(position, spelling);
      return;
    }
    const std::string kind = scanner_.name();
    scanner_.expect("(");
    const Fields attributes = fields(")");
    scanner_.blame(position, [&] {
      if (graph_.find(spelling))
        refuse("{} is defined twice", spelling);
      if (spelling.starts_with('%') == (kind == "Parameter"))
        refuse("the names of parameters stand bare, and all others start with %");
      const std::string name = spelling.substr(kind == "Parameter" ? 0 : 1);
      store_.coordinates[graph_.add_coordinate(kind.c_str(), name, attributes).raw()].line = line;
    });
  }

  void edge(size_t position, const std::string& first_output) {
    std::vector<std::string> names{first_output};
    while (scanner_.accept(","))
      names.push_back(scanner_.coordinate_name());
    if (!scanner_.accept("<-"))
      scanner_.unexpected(R"("=" or "<-")");
    const std::string kind = scanner_.name();
    std::vector<Expr> inputs;
    scanner_.expect("(");
    scanner_.list(")", [&] { inputs.push_back(parse_expr(graph_, scanner_)); });
    scanner_.blame(position, [&] {
      std::vector<Coord> outputs;
      for (const std::string& name : names) {
        outputs.push_back(graph_.find(name));
        if (!outputs.back())
          refuse("{} is not defined", name);
      }
      graph_.add_edge(kind.c_str(), outputs, inputs);
    });
  }

  void region(const Region& into) {
    scanner_.expect("{");
    Op previous;
    while (!scanner_.accept("}"))
      previous = scanner_.nested([&] { return statement(into, previous); });
  }

  Op statement(const Region& into, Op previous) {
    const size_t position = scanner_.position();
    std::optional<int64_t> label;
    if (scanner_.accept("@")) {
      label = whole_number();
      scanner_.expect("=");
    }
    const Op op = operation(into);
    if (scanner_.accept_word("after"))
      predecessors(op);
    else if (previous)
      link(previous, op);
    if (label && !labels_.emplace(*label, op).second)
      scanner_.error_at(position, fmt::format("@{} is defined twice", *label));

    const size_t regions = store_.control[op.raw()].regions.size();
    if (regions > 0)
      region(op.body());
    if (regions > 1 && scanner_.accept_word("else"))
      region(op.body(WS_ELSE));
    return op;
  }

  Op operation(const Region& into) {
    const size_t position = scanner_.position();
    const int line = scanner_.line();
    const std::string kind = scanner_.name();
    const Fields given = scanner_.accept("(") ? fields(")") : Fields{};
    return scanner_.blame(position, [&] {
      const Op op = into.add(kind.c_str());
      OpData& data = store_.control[op.raw()];
      data.line = line;
      for (const auto& [key, item] : given) {
        const Value held = graph_.value(item);
        if (data.kind->role(key) == nullptr)
          op.set(key.c_str(), held);
        else if (held.kind() == WS_VALUE_EXPR && coordinate_of(held.expr()))
          op.connect(key.c_str(), coordinate_of(held.expr()));
        else
          refuse("the {} of {} must be a coordinate", key, kind);
      }
      return op;
    });
  }

  void predecessors(Op op) {
    scanner_.expect("[");
    scanner_.list("]", [&] {
      const size_t position = scanner_.position();
      scanner_.expect("@");
      const int64_t label = whole_number();
      if (!labels_.contains(label))
        scanner_.error_at(position, fmt::format("no operation above is labelled @{}", label));
      scanner_.blame(position, [&] { link(labels_.at(label), op); });
    });
  }

  Graph graph_;
  Store& store_;
  Scanner scanner_;
  std::map<int64_t, Op> labels_;
};

} // namespace

bool is_graph_text(std::string_view text) {
  Scanner scanner(text, {});
  return scanner.accept_word("wavesmith") && scanner.accept_word("graph");
}

void parse_graph(Graph graph, std::string_view text, std::string_view file) {
  GraphParser(graph, text, file).parse();
}

} // namespace wavesmith::core
