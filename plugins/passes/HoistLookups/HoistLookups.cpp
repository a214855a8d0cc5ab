// An access whose address holds a lookup would wait for it, and for every load before it. So a loop
// looks up what its next iteration needs, and straight code does all its lookups together.
#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/variables.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"max_registers", WS_OPTION_INTEGER, "16", "that the lookups of one region may take"},
}};

/// The outermost lookups in the accesses and Assigns among `ops` whose operands those leave alone.
std::vector<Expr> lookups_in(const Ops& ops, size_t most) {
  const auto may_change = [&](Coord root) {
    return root.is("WaveTile") || (root.is("Unroll") && !is_counted(ops.front(), root)) ||
           (root.is("Variable") &&
            std::ranges::any_of(ops, [&](Op op) { return writes(op, root); }));
  };
  std::vector<Expr> found;
  std::set<Expr> seen;
  const std::function<void(Expr)> visit = [&](Expr expr) {
    if (!has_lookup(expr) || !seen.insert(expr).second)
      return;
    if (expr.opcode() != WS_LOOKUP || std::ranges::any_of(references(expr), may_change))
      std::ranges::for_each(expr.operands(), visit);
    else if (found.size() < most)
      found.push_back(expr);
  };
  for (const Op op : ops)
    if (is_global_access(op) || op.is("Assign"))
      visit_exprs(op.attributes(), visit);
  return found;
}

void replace_in(const Ops& ops, const Substitution& variables) {
  for (const Op op : ops)
    rewrite_exprs(op, [&](Expr expr) { return substitute(expr, variables); });
}

bool has_promise_about(Expr expr, Coord counter) {
  return mentions(expr, counter) &&
         (expr.opcode() == WS_WITHIN || std::ranges::any_of(expr.operands(), [&](Expr part) {
            return has_promise_about(part, counter);
          }));
}

/// A lookup checks its own index, so it may run past the loop's end. But a promise in that check
/// holds only within the loop.
Expr at_iteration(Expr lookup, Op loop, Expr iteration) {
  const Coord counter = loop.connection("counter");
  const Expr moved = substitute(lookup, {{counter, iteration}});
  if (moved.opcode() != WS_LOOKUP || !has_promise_about(lookup.operand(2), counter))
    return moved;
  return rebuild(moved, std::vector{moved.operand(0), moved.operand(1),
                                    moved.operand(2) & less(iteration, loop.resolve("end"))});
}

int64_t look_ahead(Op loop, size_t most) {
  const Ops ops = loop.body().ops();
  const Coord counter = loop.connection("counter");
  Substitution variables;
  Ops fetches;
  for (const Expr lookup : lookups_in(ops, most / 2)) {
    const Coord next = add_variable("next_lookup", lookup);
    insert_before(
        loop, add_assign(loop.region(), next, at_iteration(lookup, loop, loop.resolve("begin"))));
    variables.emplace_back(lookup, compute_before(ops.front(), "lookup", next));
    fetches.push_back(add_assign(loop.body(), next, at_iteration(lookup, loop, counter + 1)));
  }
  for (const Op fetch : fetches)
    insert_before(ops.front(), fetch);
  replace_in(ops, variables);
  return std::ssize(fetches);
}

int64_t look_up_together(const Ops& ops, size_t most) {
  const std::vector<Expr> lookups = lookups_in(ops, most);
  if (lookups.size() < 2)
    return 0;
  Substitution variables;
  for (const Expr lookup : lookups)
    variables.emplace_back(lookup, compute_before(ops.front(), "lookup", lookup));
  replace_in(ops, variables);
  return std::ssize(lookups);
}

bool has_any_lookup(Op op) {
  return std::ranges::any_of(of_kind(storage_of(op), "Tensor"),
                             [&](Coord tensor) { return tensor != op.connection("tensor"); });
}

void hoist_lookups(Graph graph) {
  const auto most = static_cast<size_t>(option_within(graph, "HoistLookups.max_registers", 0, 256));
  int64_t moved = 0;
  for (const Region& region : all_regions(graph)) {
    Ops ops = region.ops();
    if (std::ranges::none_of(ops, has_any_lookup))
      continue;
    set_order(region, ops);
    if (is_stepping_loop(region.owner()) && !is_seldom(region.owner()))
      moved += look_ahead(region.owner(), most);
    else
      for (Ops run : runs_of(region, [](Op op) {
             return regions_of(op).empty() && !op.is("Multiply") &&
                    !(op.is("Assign") && result_of(op).is("Variable"));
           })) {
        run.erase(run.begin(), std::ranges::find_if(run, has_any_lookup));
        moved += run.empty() ? 0 : look_up_together(run, most);
      }
  }
  graph.remark("lookups that now go out ahead of their use: {}", moved);
}

} // namespace

WAVESMITH_PLUGIN(.name = "HoistLookups", .version = "1.0",
                 .summary = "Reads subscripts from tensors well before they are needed",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "addressed",
                 .apply = entry<hoist_lookups>)
