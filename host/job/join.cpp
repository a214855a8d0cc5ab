#include "host/job/join.hpp"

#include "core/graph/store.hpp"

#include <wavesmith/rewire.hpp>

#include <unordered_map>

namespace wavesmith::host {
namespace {

class Copier {
public:
  Copier(Graph to, Graph from) : to_(to), from_(from) {}

  void copy_coordinates() {
    for (const core::OpKind& kind : core::store_of(from_).control.declared_kinds())
      core::store_of(to_).control.declare(kind);
    for (const Coord coordinate : from_.coordinates())
      copy(coordinate);
    for (const Coord coordinate : from_.coordinates())
      if (const Edge edge = coordinate.definition(); edge && edge.outputs()[0] == coordinate)
        copy(edge);
  }

  /// Returns the copies, which are ordered as the originals are.
  std::vector<Op> copy(const Region& from, const Region& to) {
    std::map<Op, Op> copies;
    std::vector<Op> in_order;
    for (const Op op : from.ops()) {
      const Op own = copies[op] = in_order.emplace_back(to.add(std::string(op.kind()).c_str()));
      for (const auto& [role, coordinate] : op.connections())
        own.connect(role, copy(coordinate));
      for (const auto& [key, value] : op.attributes().entries())
        own.set(std::string(key).c_str(), key == "at" ? bindings(value) : copy(value));
      for (const Op earlier : op.predecessors())
        link(copies.at(earlier), own);
      for (const Region& inner : regions_of(op))
        copy(inner, own.body(inner.branch()));
      if (op.is("Kernel"))
        copy_code(op, own);
    }
    return in_order;
  }

  Value copy(Value value) {
    if (!value)
      return {};
    ws_value_node node = value.node();
    if (node.kind == WS_VALUE_EXPR)
      node.expr = copy(value.expr()).raw();
    std::vector<ws_value> items(node.count);
    for (size_t i = 0; i < node.count; ++i)
      items[i] = copy(Value(value.context(), node.items[i])).raw();
    node.items = items.data();
    return {to_.context(), detail::call<&ws_api::value_make>(to_.context(), &node)};
  }

private:
  void copy_code(Op from, Op to) {
    const ws_code code = core::code_of(core::store_of(from_), from.raw());
    std::vector<ws_instruction> instructions(code.items, code.items + code.count);
    std::map<uint64_t, ws_value> attributes;
    for (ws_instruction& one : instructions) {
      const auto [known, is_new] = attributes.try_emplace(one.attributes.id);
      if (is_new)
        known->second = copy(Value(from_.context(), one.attributes)).raw();
      one.attributes = known->second;
    }
    core::set_code(core::store_of(to_), to.raw(),
                   {instructions.data(), code.count,
                    copy(Value(from_.context(), code.attributes)).raw(), code.needs_checking});
  }

  Coord copy(Coord coordinate) {
    if (const auto known = coordinates_.find(coordinate); known != coordinates_.end())
      return known->second;
    if (const Coord shared = coordinate.is("Parameter") ? to_.find(coordinate.name()) : Coord())
      return coordinates_[coordinate] = shared;
    const Coord own = coordinates_[coordinate] =
        to_.add_coordinate(std::string(coordinate.kind()).c_str(), coordinate.name(), {});
    for (const auto& [key, value] : coordinate.attributes().entries())
      own.set(std::string(key).c_str(), copy(value));
    return own;
  }

  void copy(Edge edge) {
    std::vector<Coord> outputs = edge.outputs();
    std::vector<Expr> inputs = edge.inputs();
    std::ranges::transform(outputs, outputs.begin(), [&](Coord output) { return copy(output); });
    std::ranges::transform(inputs, inputs.begin(), [&](Expr input) { return copy(input); });
    to_.add_edge(std::string(edge.kind()).c_str(), outputs, inputs);
  }

  Expr copy(Expr expr) {
    if (const auto known = exprs_.find(expr); known != exprs_.end())
      return known->second;
    std::vector<Expr> operands = expr.operands();
    std::ranges::transform(operands, operands.begin(), [&](Expr operand) { return copy(operand); });
    const Expr own = coordinate_of(expr) ? Expr(copy(coordinate_of(expr)))
                     : operands.empty()  ? to_.literal(expr.type(), expr.node().literal)
                                         : rebuild(expr, operands);
    return exprs_[expr] = own;
  }

  Value bindings(Value table) {
    Fields fields;
    for (const auto& [name, value] : table.entries())
      fields.emplace_back("%" + copy(from_.find(std::string(name))).name(), copy(value));
    return to_.value(fields);
  }

  Graph to_;
  Graph from_;
  std::map<Coord, Coord> coordinates_;
  std::unordered_map<Expr, Expr, HandleHash> exprs_;
};

/// A tensor may be null only if every part says so alike.
Fields common_entries(Value a, Value b) {
  Fields both;
  for (const auto& [key, value] : a.entries())
    if (b[key] && b[key].expr() == value.expr())
      both.emplace_back(key, value);
  return both;
}

void join_header(Op whole, Op part, Copier& copier, Expr when, bool is_first) {
  for (const char* key : {"properties", "after", "read_if"})
    if (is_first)
      whole.set(key, copier.copy(part.get(key)));
  if (const Value own = whole.get("read_if"))
    whole.set("read_if", common_entries(own, copier.copy(part.get("read_if"))));
  if (const Value bytes = copier.copy(part.get("workspace_bytes"))) {
    const Value others = whole.get("workspace_bytes");
    whole.set("workspace_bytes",
              select(when, bytes.expr(), others ? others.expr() : bytes.expr().like(0)));
  }
  const std::vector<Value> known = whole.get("requires").items();
  std::vector<Data> all(known.begin(), known.end());
  for (const Value entry : copier.copy(part.get("requires")).items())
    all.emplace_back(Fields{{"holds", make_expr(WS_NOT, {when}) | entry["holds"].expr()},
                            {"message", entry["message"]}});
  if (!all.empty())
    whole.set("requires", all);
}

} // namespace

bool are_alike(Graph a, Graph b) {
  const auto body = [](Graph graph) {
    const std::string text = graph.text();
    const size_t start = text.find("\ncoordinates {");
    return text.substr(start, text.find("\ncode 1(") - start);
  };
  return a.ops().size() == b.ops().size() && a.coordinates().size() == b.coordinates().size() &&
         body(a) == body(b);
}

Value copied_into(Graph graph, Value value) {
  return Copier(graph, Graph(value.context())).copy(value);
}

void join_graph(Graph whole, Graph part, const std::string& when) {
  const std::vector<Op> earlier = whole.root().body().ops();
  Copier copier(whole, part);
  if (earlier.empty())
    whole.root().set("functions", copier.copy(part.root().get("functions")));
  copier.copy_coordinates();
  const Expr condition = whole.parse(when);
  const std::vector<Op> kernels = copier.copy(part.root().body(), whole.root().body());
  for (const Op kernel : kernels) {
    std::vector<Expr> grid = kernel.get("grid").exprs();
    grid.front() = select(condition, grid.front(), whole.integer(0));
    kernel.set("grid", grid);
  }
  if (!earlier.empty() && !kernels.empty())
    link(earlier.back(), kernels.front());
  join_header(whole.root(), part.root(), copier, condition, earlier.empty());
}

} // namespace wavesmith::host
