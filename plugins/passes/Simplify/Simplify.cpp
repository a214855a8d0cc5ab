// Removes what has no effect: decided branches and zero tests, empty loops, results that nothing
// reads, Sequence edges that others imply, and coordinates that nothing mentions.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

/// Where a scalar has been found not to be zero, its products are plain ones.
void drop_zero_rule(Op conditional) {
  const Expr condition = conditional.resolve("condition");
  if (condition.opcode() != WS_EQ || condition.time() != WS_LAUNCH ||
      condition.operand(1) != condition.operand(1).like(0))
    return;
  const BottomUp plain([condition, scalar = condition.operand(0)](Expr node) {
    if (node.opcode() == WS_SELECT && node.operand(0) == condition)
      return node.operand(2);
    return node.opcode() == WS_SCALE && node.operand(0) == scalar ? scalar * node.operand(1) : node;
  });
  for (const Op assign : of_kind(with_descendants(conditional.body(WS_ELSE).ops()), "Assign"))
    rewrite_exprs(assign, plain);
}

void fold_control(const Region& region) {
  for (const Op op : region.ops()) {
    for (const Region& inner : regions_of(op))
      fold_control(inner);
    if (op.is("NOP")) {
      purge(op);
    } else if (op.is("Conditional")) {
      if (const auto taken = op.resolve("condition").constant())
        replace(op, op.body(*taken != 0 ? WS_BODY : WS_ELSE).ops());
      else if (op.descendants().empty())
        purge(op);
    } else if (op.is("ForLoop")) {
      if (op.descendants().empty() || less(op.resolve("begin"), op.resolve("end")).is(0))
        purge(op);
    }
  }
}

/// Removes operations that only write registers which nothing else reads. Returns whether it did.
bool remove_dead(Graph graph) {
  std::vector<std::pair<Op, Coord>> producers;
  std::set<Coord> needed;
  for (const Op op : graph.ops()) {
    const Coord result = result_of(op);
    if (result)
      producers.emplace_back(op, result);

    if (!regions_of(op).empty()) {
      for (const Coord storage : storage_of(op))
        needed.insert(origin_of(storage, "View"));
      continue;
    }
    for (const Effect& effect : op.effects())
      if (!effect.writes && effect.storage != result)
        needed.insert(effect.storage);
  }
  std::erase_if(producers, [&](const auto& producer) { return needed.contains(producer.second); });
  for (const auto& [op, result] : producers)
    purge(op);
  return !producers.empty();
}

void remove_implied_edges(Graph graph) {
  std::vector<std::pair<Op, Op>> implied;
  for (const Op op : graph.ops()) {
    const std::vector<Op> before = op.predecessors();
    for (const Op earlier : before)
      if (std::ranges::any_of(before, [&](Op other) { return order(earlier, other) == WS_BEFORE; }))
        implied.emplace_back(earlier, op);
  }
  for (const auto& [earlier, later] : implied)
    unlink(earlier, later);
}

class CoordinateUse {
public:
  void mark(Coord coordinate) {
    if (!used_.insert(coordinate).second)
      return;
    mark(coordinate.attributes());
    if (const Edge edge = coordinate.definition()) {
      for (const Coord output : edge.outputs())
        mark(output);
      for (const Expr input : edge.inputs())
        mark(input);
    }
  }
  void mark(Expr expr) {
    for (const Coord coordinate : references(expr))
      mark(coordinate);
  }
  void mark(Value value) {
    visit_exprs(value, [&](Expr expr) { mark(expr); });
  }
  bool contains(Coord coordinate) const { return used_.contains(coordinate); }

private:
  std::set<Coord> used_;
};

void remove_unused_coordinates(Graph graph) {
  CoordinateUse use;
  for (const Op op : with_descendants(graph.root())) {
    use.mark(op.attributes());
    for (const auto& [role, coordinate] : op.connections())
      use.mark(coordinate);
    for (const auto& [dimension, value] : bindings_of(op))
      use.mark(dimension);
  }
  std::vector<Coord> unused = graph.coordinates();
  std::erase_if(unused, [&](Coord c) { return use.contains(c) || c.is("Parameter"); });
  for (const Coord coordinate : unused)
    if (const Edge edge = coordinate.definition())
      edge.erase();
  for (const Coord coordinate : unused)
    coordinate.erase();
}

void simplify(Graph graph) {
  const size_t operations = graph.ops().size();
  const size_t coordinates = graph.coordinates().size();
  std::ranges::for_each(graph.ops("Conditional"), drop_zero_rule);
  do
    fold_control(graph.root().body());
  while (remove_dead(graph));
  remove_implied_edges(graph);
  remove_unused_coordinates(graph);
  graph.remark("removed {} of {} operations, and {} of {} coordinates",
               operations - graph.ops().size(), operations,
               coordinates - graph.coordinates().size(), coordinates);
}

} // namespace

WAVESMITH_PLUGIN(.name = "Simplify", .version = "1.0", .summary = "Removes what has no effect",
                 .role = WS_PASS, .apply = entry<simplify>)
