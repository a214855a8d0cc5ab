// Guards a fast version of the global accesses, and keeps the general one for when the guard fails.
// The fast version is promised small strides, so that 32-bit offsets reach all of a tile, and rows
// that end on a whole vector, so that a wide access is masked all or not at all. Where wide
// accesses must be aligned, it is promised that too.
#include "guard.hpp"
#include "roll.hpp"

#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/plugin.hpp>

#include <fmt/format.h>

using namespace wavesmith;
using namespace wavesmith::versions;

namespace {

/// A guard in words. What differs between workgroups is their place, which is long to spell out.
std::string described(Expr condition) {
  if (condition.opcode() == WS_AND)
    return described(condition.operand(0)) + " and " + described(condition.operand(1));
  if (condition.opcode() == WS_OR)
    return fmt::format("({} or {})", described(condition.operand(0)),
                       described(condition.operand(1)));
  return condition.time() > WS_LAUNCH ? "the tile is clear of the edge" : condition.text();
}

/// When the guard fails, the loop's tail takes all of its steps.
void version_loop(Op loop) {
  const Guard guard = guard_for({loop});
  const Graph graph(loop.context());
  const std::string counter = loop.connection("counter").name();
  if (guard.condition.is(1))
    graph.remark("the loop over %{} needs no guard", counter);
  else
    graph.remark("the loop over %{} leaves all its steps to the slow tail unless {}", counter,
                 described(guard.condition));
  if (const Expr end = select(guard.condition, guard.end, loop.resolve("begin"));
      end != loop.resolve("end"))
    leave_to_tail(loop, end);
  guard.promise();
}

/// A tail masks single elements, though most sizes end on a whole vector. So it first takes all the
/// steps that it can with wide loads, and leaves only the rest to a tail of its own.
void widen_tail(Op tail) {
  const Expr begin = tail.resolve("begin");
  Expr end = tail.resolve("end");
  Guard guard;
  std::set<Expr> conditions;
  for (const Op load : tail.descendants("LoadTiled")) {
    const Coord tile = load.connection("tile");
    if (!contiguous_axis(load) || dims_of(tile).empty() || load.get("whole"))
      continue;
    const Expr size = load.connection("tensor").get("sizes").exprs().back();
    const int64_t vector = std::gcd(dims_of(tile).back().static_size(),
                                    widest_vector(Graph(tail.context()), "global", tile.type()));
    const Expr column = load.resolve(load.get("index").exprs().back());
    const auto steps = steps_inside(column, tail.connection("counter"), size);
    if (!steps || !mentions(column, dims_of(tile).back()) || size.is_multiple_of(vector))
      continue;
    if (const Expr is_whole = equal(size % vector, 0); conditions.insert(is_whole).second)
      end = select(is_whole, end, maximum(begin, minimum(end, *steps)));
    guard.promises.push_back({load, "whole", vector});
  }
  if (!guard.promises.empty())
    leave_to_tail(tail, end);
  guard.promise();
}

void remark_on(const Guard& guard) {
  const Graph graph(guard.condition.context());
  std::set<std::string> tensors;
  for (const Promise& promise : guard.promises)
    tensors.insert(promise.access.connection("tensor").name());
  if (!guard.condition.is(1))
    graph.remark("accesses to {} take the slow fallback unless {}", fmt::join(tensors, ", "),
                 described(guard.condition));
  else if (!tensors.empty())
    graph.remark("accesses to {} need no guard", fmt::join(tensors, ", "));
}

void version_straight_code(const std::vector<Op>& ops) {
  const Guard guard = guard_for(ops);
  remark_on(guard);
  if (!guard.condition.is(1)) {
    const Op conditional = wrap(ops, "Conditional", {{"condition", guard.condition}});
    const std::vector<Op> fallback = Cloner::with_fresh({}).clone(ops, conditional.body(WS_ELSE));
    std::ranges::for_each(of_kind(fallback, "ForLoop"), keep_rolled);
  }
  guard.promise();
}

/// Its `else` does the same as its body for any input, and so can be the fallback.
void version_optional(Op conditional) {
  const Guard guard = guard_for(conditional.body().ops());
  remark_on(guard);
  conditional.set("condition", conditional.get("condition").expr() & guard.condition);
  guard.promise();
}

void version_region(const Region& region) {
  const auto is_straight = [](Op op) {
    return !op.is("Conditional") && (!op.is("ForLoop") || is_unrolled_whole(op));
  };
  const std::vector<std::vector<Op>> straight_runs = runs_of(region, is_straight);
  for (const Op op : region.ops()) {
    if (is_straight(op) || is_in_tail(op))
      continue;
    if (is_stepping_loop(op)) {
      version_loop(op);
      continue;
    }
    for (const Region& inner : regions_of(op))
      if (op.get("optional").boolean_or(false) && inner.branch() == WS_BODY)
        version_optional(op);
      else
        version_region(inner);
  }
  for (const std::vector<Op>& ops : straight_runs)
    version_straight_code(ops);
}

void version_accesses(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    version_region(kernel.body());
  // Otherwise a tail is also where unaligned rows go.
  if (!Target(graph)["global"]["unaligned_access"].boolean())
    return;
  for (const Op loop : graph.ops("ForLoop"))
    if (loop.get("tail").boolean_or(false) && !loop.descendants("Multiply").empty())
      widen_tail(loop);
}

} // namespace

WAVESMITH_PLUGIN(.name = "VersionAccesses", .version = "1.0",
                 .summary =
                     "Guards wide accesses with 32-bit offsets, and keeps a general fallback",
                 .role = WS_PASS, .needs = "distributed reductions_lowered",
                 .excludes = "staged prefetched addressed", .apply = entry<version_accesses>)
