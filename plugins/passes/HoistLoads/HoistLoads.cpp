// Issues the loads that follow a loop of multiplies before it, as far as registers are spare. They
// then land while it runs.
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/workspace.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"max_registers", WS_OPTION_INTEGER, "32", "that the early loads may take in each lane"},
}};

/// Staging and a second set of operands are still to come, and each takes about as much as one set.
int64_t spare_registers(Op loop) {
  int64_t operands = 0;
  for (const Op load : loop.descendants("LoadTiled"))
    operands += registers_in(load.connection("tile"));
  return RegisterPressure(enclosing(loop, "Kernel")).spare_in(loop) - 2 * operands;
}

/// When a load inside `owner` runs, if that and its place are known before all that `owner` holds.
Expr condition_of(Op load, Op owner) {
  const Coord tile = load.connection("tile");
  if (storage_of(load).size() != 2 || load.get("at") || load.get("valid") || !tile.is("WaveTile"))
    return {};
  Expr all = Graph(load.context()).boolean(true);
  for (Op op = load; op.parent() != owner; op = op.parent()) {
    const Op outer = op.parent();
    if (outer.is("ForLoop") && outer.get("parallel") && is_unrolled_whole(outer) &&
        is_in(dims_of(tile), outer.connection("counter")))
      continue;
    if (!outer.is("Conditional") || is_seldom(outer) || !storage_of(outer).empty())
      return {};
    const Expr holds = outer.get("condition").expr();
    all = all & (op.region().branch() == WS_BODY ? holds : make_expr(WS_NOT, {holds}));
  }
  return all;
}

/// The loop, or the outermost conditional around it that loads follow.
Op outermost_before_loads(Op loop) {
  Op top = loop;
  for (Op op = loop; op.parent().is("Conditional"); op = op.parent())
    if (std::ranges::any_of(op.parent().parent().descendants("LoadTiled"),
                            [&](Op load) { return order(op.parent(), load) == WS_BEFORE; }))
      top = op.parent();
  return top;
}

void hoist_past(Op loop, int64_t most) {
  const Graph graph(loop.context());
  const Op top = outermost_before_loads(loop);
  const std::map<Coord, std::vector<Op>> users = users_by_storage(graph);
  int64_t room = std::min(most, spare_registers(loop));
  // Any two tensors may be the same memory, so no load passes a store.
  std::vector<Op> stores;
  for (const Op op : top.parent().descendants()) {
    if (op.is("StoreTiled"))
      stores.push_back(op);
    if (!op.is("LoadTiled") || order(top, op) != WS_BEFORE ||
        std::ranges::any_of(stores, [&](Op store) {
          return order(store, op) == WS_BEFORE && !is_in_workspace(store.connection("tensor"));
        }))
      continue;
    const Coord tile = op.connection("tile");
    const Expr condition = condition_of(op, top.parent());
    const auto is_other_writer = [&](Op user) { return user != op && writes(user, tile); };
    if (!condition || registers_in(tile) > room || is_in_workspace(op.connection("tensor")) ||
        std::ranges::any_of(users.at(origin_of(tile, "View")), is_other_writer))
      continue;
    room -= registers_in(tile);
    if (!condition.is(1))
      op.set("valid", condition);
    insert_before(top, op);
    graph.remark("{} is loaded before the loop over %{}", op.connection("tensor").name(),
                 loop.connection("counter").name());
  }
}

void hoist_loads(Graph graph) {
  const int64_t most = option_within(graph, "HoistLoads.max_registers", 0, INT32_MAX);
  bool has_loop = false;
  for (const Op loop : graph.ops("ForLoop"))
    if (is_stepping_loop(loop) && !loop.descendants("Multiply").empty()) {
      hoist_past(loop, most);
      has_loop = true;
    }
  if (!has_loop)
    graph.remark("there is no loop of multiplies for loads to land in");
}

} // namespace

WAVESMITH_PLUGIN(.name = "HoistLoads", .version = "1.0",
                 .summary = "Issues the loads that follow a loop of multiplies before it",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "distributed",
                 .excludes = "staged prefetched addressed",
                 .apply = entry<through_wrappers<hoist_loads>>)
