// Frees a loop from masks that only its last step needs, by leaving that step to a tail.
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

/// What a loop's whole steps need no mask for, and how many such steps there are.
class WholeSteps {
public:
  explicit WholeSteps(Op loop) : loop_(loop), counter_(loop.connection("counter")) {
    for (const Op access : loop.descendants()) {
      if (!is_global_access(access) || !access.get("index"))
        continue;
      const std::vector<Expr> index = access.get("index").exprs();
      const std::vector<Expr> sizes = access.connection("tensor").get("sizes").exprs();
      for (size_t axis = 0; axis < index.size(); ++axis)
        if (const auto steps = steps_inside(access.resolve(index[axis]), counter_, sizes[axis]);
            steps && !is_inside(access, axis)) {
          add_once(counts_, *steps);
          freed_.emplace_back(access, axis);
        }
    }
  }

  bool frees_nothing() const { return freed_.empty(); }

  /// Where the loop must end. Its bounds lie within its counter's size.
  Expr end() const {
    const Expr all = follow_edges(counter_.size());
    Expr end = loop_.resolve("end");
    for (const Expr steps : counts_) {
      const bool is_rounded_down =
          end.opcode() == WS_CEIL_DIV && end.operand(0) / end.operand(1) == steps;
      if (steps != all)
        end = is_rounded_down ? steps : minimum(end, steps);
    }
    return end == loop_.resolve("end") ? end : maximum(loop_.resolve("begin"), end);
  }

  void drop_masks() const {
    for (const auto& [access, axis] : freed_)
      set_inside(access, axis);
    for (const Op assign : loop_.descendants("Assign"))
      assign.set("value", BottomUp([&](Expr node) {
                   return is_always_true(assign, node) ? Graph(node.context()).boolean(true) : node;
                 })(assign.get("value").expr()));
  }

private:
  bool is_always_true(Op op, Expr node) const {
    if (node.opcode() != WS_LT || node.operand(0).type() != WS_I64)
      return false;
    const auto steps = steps_inside(op.resolve(node.operand(0)), counter_, node.operand(1));
    return steps && is_in(counts_, *steps);
  }

  Op loop_;
  Coord counter_;
  std::vector<Expr> counts_;
  std::vector<std::pair<Op, size_t>> freed_;
};

void add_tail(Graph graph, Op loop) {
  const WholeSteps whole(loop);
  const std::string counter = loop.connection("counter").name();
  if (whole.frees_nothing()) {
    graph.remark("the loop over %{} gets no tail: that would free no access of its mask", counter);
    return;
  }
  if (const Expr end = whole.end(); end != loop.resolve("end")) {
    leave_to_tail(loop, end);
    // An end that depends on the workgroup's place takes pages to spell out.
    graph.remark("the loop over %{} ends at {}, and leaves the rest to a masked tail", counter,
                 end.time() > WS_LAUNCH ? "its last whole step" : end.text());
  } else {
    graph.remark("every step of %{} is whole, so it needs no tail", counter);
  }
  whole.drop_masks();
}

void add_tail_loops(Graph graph) {
  bool has_loop = false;
  for (const Op loop : graph.ops("ForLoop"))
    if (is_stepping_loop(loop) && !loop.get("keeps_masks").boolean_or(false)) {
      add_tail(graph, loop);
      has_loop = true;
    }
  if (!has_loop)
    graph.remark("no loop steps through a tensor, so none needs a tail");
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddTailLoop", .version = "1.0",
                 .summary = "Leaves a loop's ragged last step to a masked tail", .role = WS_PASS,
                 .excludes = "staged prefetched addressed",
                 .apply = entry<through_wrappers<add_tail_loops>>)
