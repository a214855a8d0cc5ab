// Edits that keep the order between the operations that remain.
#pragma once

#include <wavesmith/find.hpp>

#include <unordered_map>

namespace wavesmith {

inline void connect_all_pairs(const std::vector<Op>& earlier, const std::vector<Op>& later) {
  for (const Op from : earlier)
    for (const Op to : later)
      link(from, to);
}

/// Orders operations of one region one after another.
inline void chain(const std::vector<Op>& ops) {
  for (size_t i = 1; i < ops.size(); ++i)
    link(ops[i - 1], ops[i]);
}

/// Drops an operation's Sequence edges. What came before it still comes before what came after.
inline void detach(Op op) {
  const std::vector<Op> before = op.predecessors();
  const std::vector<Op> after = op.successors();
  for (const Op earlier : before)
    unlink(earlier, op);
  for (const Op later : after)
    unlink(op, later);
  connect_all_pairs(before, after);
}

/// Erases an operation with all that it contains.
inline void purge(Op op) {
  detach(op);
  op.erase();
}

/// Hands all the Sequence edges of `from` to `to`.
inline void reconnect(Op from, Op to) {
  for (const Op earlier : from.predecessors()) {
    unlink(earlier, from);
    link(earlier, to);
  }
  for (const Op later : from.successors()) {
    unlink(from, later);
    link(to, later);
  }
}

/// Takes an operation out of its place, and leaves it unordered in `region`.
inline void relocate(Op op, const Region& region) {
  detach(op);
  if (op.region() != region)
    op.move_to(region);
}

/// Puts `op`, from wherever it is, just before `anchor`.
inline void insert_before(Op anchor, Op op) {
  relocate(op, anchor.region());
  for (const Op earlier : anchor.predecessors()) {
    unlink(earlier, anchor);
    link(earlier, op);
  }
  link(op, anchor);
}

/// Puts `op`, from wherever it is, just after `anchor`.
inline void insert_after(Op anchor, Op op) {
  relocate(op, anchor.region());
  for (const Op later : anchor.successors()) {
    unlink(anchor, later);
    link(op, later);
  }
  link(anchor, op);
}

/// Puts `ops`, one after another, where `old` stood, and erases it. They may come from inside it.
inline void replace(Op old, const std::vector<Op>& ops) {
  for (const Op op : ops)
    insert_before(old, op);
  purge(old);
}

/// Gives `region` these operations, from wherever they are, strictly in this order. They must
/// include all that it holds.
inline void set_order(const Region& region, const std::vector<Op>& ops) {
  for (const Op op : ops) {
    if (op.region() != region)
      relocate(op, region);
    for (const Op earlier : op.predecessors())
      unlink(earlier, op);
  }
  chain(ops);
}

/// Puts operations that follow each other into the body of a new one, which takes their place.
inline Op wrap(const std::vector<Op>& ops, const char* kind, const Fields& attributes) {
  const Region region = ops.front().region();
  const Op owner = region.add(kind, attributes);
  // The order that held through them must now hold through their owner.
  for (const Op op : ops) {
    for (const Op earlier : op.predecessors())
      if (!is_in(ops, earlier))
        link(earlier, owner);
    for (const Op later : op.successors())
      if (!is_in(ops, later))
        link(owner, later);
  }
  for (const Op op : ops)
    op.move_to(owner.body());
  chain(ops);
  return owner;
}

/// Wraps operations in a loop over all of `counter`.
inline Op wrap_in_loop(const std::vector<Op>& ops, Coord counter) {
  return wrap(ops, "ForLoop", {{"begin", 0}, {"end", counter.size()}}).connect("counter", counter);
}

/// The longest stretches of a region's program order in which every operation passes `test`.
template <class Test> std::vector<std::vector<Op>> runs_of(const Region& region, const Test& test) {
  std::vector<std::vector<Op>> runs;
  bool in_run = false;
  for (const Op op : region.ops()) {
    const bool passes = test(op);
    if (passes && !in_run)
      runs.emplace_back();
    if (passes)
      runs.back().push_back(op);
    in_run = passes;
  }
  return runs;
}

/// Hands every connection of `from` to `to`, under the same role.
inline void move_connections(Op from, Op to) {
  for (const auto& [role, coordinate] : from.connections()) {
    to.connect(role, coordinate);
    from.connect(role, {});
  }
}

/// Passes each expression of `op` through `change`, as it is written.
template <class Change> void rewrite_exprs(Op op, const Change& change) {
  for (const auto& [key, value] : op.attributes().entries())
    if (const Value changed = map_exprs(value, change); changed != value)
      op.set(detail::c_string(key), changed);
}

/// Passes each node of an expression through `change`, operands first, and each distinct one once.
/// Only what changes is simplified.
template <class Change> class BottomUp {
public:
  explicit BottomUp(Change change) : change_(std::move(change)) {}

  Expr operator()(Expr expr) const {
    if (const auto known = done_.find(expr); known != done_.end())
      return known->second;
    const ws_expr_node& node = expr.node();
    std::array<Expr, 3> operands;
    bool is_same = true;
    for (size_t i = 0; i < node.arity; ++i) {
      operands.at(i) = (*this)({expr.context(), node.operands[i]});
      is_same = is_same && operands.at(i).raw().id == node.operands[i].id;
    }
    return done_[expr] =
               change_(is_same ? expr : rebuild(expr, std::span(operands).first(node.arity)));
  }

private:
  Change change_;
  mutable std::unordered_map<Expr, Expr, HandleHash> done_;
};

/// Makes `op` use other coordinates, in its connections and in its expressions.
inline void rename_in(Op op, const std::map<Coord, Coord>& names) {
  if (std::ranges::none_of(op.mentions(), [&](Coord used) { return names.contains(used); }))
    return;
  for (const auto& [role, coordinate] : op.connections())
    if (names.contains(coordinate))
      op.connect(role, names.at(coordinate));
  rewrite_exprs(op, [&](Expr expr) {
    Substitution substitution;
    for (const Coord coordinate : references(expr))
      if (names.contains(coordinate))
        substitution.emplace_back(coordinate, names.at(coordinate));
    return substitution.empty() ? expr : substitute(expr, substitution);
  });
}

/// Makes everything that used `old` use `fresh` instead, and erases `old`.
inline void replace_coordinate(Coord old, Coord fresh) {
  const Graph graph(old.context());
  const auto renamed = [&](Expr expr) {
    return mentions(expr, old) ? substitute(expr, {{old, fresh}}) : expr;
  };
  const std::map<Coord, Coord> names{{old, fresh}};
  const std::string key = "%" + old.name();
  for (const Op op : graph.ops()) {
    rename_in(op, names);
    if (!op.get("at")[key])
      continue;
    Bindings bindings = bindings_of(op);
    for (auto& [dimension, value] : bindings)
      dimension = dimension == old ? fresh : dimension;
    set_bindings(op, bindings);
  }
  for (const Coord coordinate : graph.coordinates())
    if (const Value all = coordinate.attributes(), changed = map_exprs(all, renamed);
        changed != all)
      for (const auto& [name, value] : changed.entries())
        coordinate.set(detail::c_string(name), value);
  for (const Edge edge : old.uses()) {
    const std::string kind(edge.kind());
    const std::vector<Coord> outputs = edge.outputs();
    std::vector<Expr> inputs = edge.inputs();
    std::ranges::transform(inputs, inputs.begin(), renamed);
    edge.erase();
    graph.add_edge(kind.c_str(), outputs, inputs);
  }
  old.erase();
}

} // namespace wavesmith
