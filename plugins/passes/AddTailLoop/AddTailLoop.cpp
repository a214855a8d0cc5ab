// Frees a loop from masks that only its last step needs, by leaving that step to a tail.
#include <wavesmith/loops.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

/// For an index that each step moves on by a whole tile: how many steps stay below `size`.
std::optional<Expr> steps_inside(Expr index, Coord counter, Expr size) {
  const Expr first = substitute(index, {{counter, index.like(0)}});
  const std::optional<int64_t> step =
      (substitute(index, {{counter, index.like(1)}}) - first).constant();
  if (!step || *step < 1 || !(index - counter * *step - first).is(0))
    return std::nullopt;
  if (const ws_facts tile = first.facts(); tile.min < 0 || tile.max >= *step)
    return std::nullopt;
  return size / *step;
}

void add_tail(Graph graph, Op loop) {
  const Coord counter = loop.connection("counter");
  std::optional<Expr> whole_steps;
  std::vector<std::pair<Op, size_t>> freed;
  for (const Op access : loop.descendants()) {
    if (!is_global_access(access) || !access.get("index"))
      continue;
    const std::vector<Expr> index = access.get("index").exprs();
    const std::vector<Expr> sizes = access.connection("tensor").get("sizes").exprs();
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const auto steps = steps_inside(access.resolve(index[axis]), counter, sizes[axis]);
      if (!steps || is_inside(access, axis) || steps != whole_steps.value_or(*steps))
        continue;
      whole_steps = steps;
      freed.emplace_back(access, axis);
    }
  }
  if (!whole_steps)
    return;

  const Expr end = loop.resolve("end");
  const bool ends_with_tensor =
      end.opcode() == WS_CEIL_DIV && end.operand(0) / end.operand(1) == *whole_steps;
  const Expr split =
      maximum(loop.resolve("begin"), ends_with_tensor ? *whole_steps : minimum(end, *whole_steps));
  if (split == end)
    graph.remark("every step of %{} is whole, so it needs no tail", counter.name());
  else
    leave_to_tail(loop, split);
  for (const auto& [access, axis] : freed)
    set_inside(access, axis);
}

void add_tail_loops(Graph graph) {
  for (const Op loop : graph.ops("ForLoop"))
    if (is_stepping_loop(loop))
      add_tail(graph, loop);
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddTailLoop", .version = "1.0",
                 .summary = "Leaves a loop's ragged last step to a masked tail", .role = WS_PASS,
                 .excludes = "staged prefetched addressed", .apply = entry<add_tail_loops>)
