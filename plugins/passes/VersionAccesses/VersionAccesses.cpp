// Guards a fast version of the global accesses, and keeps the general one for when the guard fails.
// The fast version is promised small strides, so that 32-bit offsets reach all of a tile, and rows
// that end on a whole vector, so that a wide access is masked all or not at all. Where wide
// accesses must be aligned, it is promised that too.
#include "guard.hpp"
#include "roll.hpp"
#include "shift.hpp"

#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/wrappers.hpp>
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

/// When the guard fails, the copy that follows the loop takes all of its steps.
void version_loop(Op loop) {
  const Guard guard = guard_for({loop});
  const Graph graph(loop.context());
  const std::string counter = loop.connection("counter").name();
  if (guard.condition.is(1))
    graph.remark("the loop over %{} needs no guard", counter);
  else
    graph.remark("the loop over %{} leaves all its steps to a slower copy unless {}", counter,
                 described(guard.condition));
  const Expr end = select(guard.condition, guard.end, loop.resolve("begin"));
  const bool is_unexpected = graph.root().get("for_size") && expected_value(guard.condition) == 1 &&
                             guard.end == loop.resolve("end");
  if (end != loop.resolve("end"))
    leave_to_tail(loop, end, is_unexpected);
  guard.promise();
}

/// It is promised no strides, and leaves to its own tail only what no wide load can take.
void version_seldom(Op loop) {
  // Later guards may leave it more steps, so its reach must not depend on where it begins.
  const Expr begin = loop.resolve("begin");
  loop.set("begin", 0);
  shift_last_vectors(loop);
  const Guard guard = guard_for({loop});
  // With fixed sizes it may have just one step, for which a guard has no end of its own.
  const Expr guarded_end = guard.end ? guard.end : loop.resolve("end");
  if (const Expr end = select(guard.condition, guarded_end, loop.resolve("begin"));
      end != loop.resolve("end"))
    leave_to_tail(loop, end);
  guard.promise();
  if (tail_of(loop))
    loop.set("reach", loop.resolve("end"));
  start_tail_at(loop, begin);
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
    // A ring of tile copies has one place in the code.
    return !op.is("CopyToLDS") && !op.is("GroupMultiply") && !op.is("AwaitMultiplies") &&
           !op.is("Conditional") && (!op.is("ForLoop") || is_unrolled_whole(op));
  };
  const std::vector<std::vector<Op>> straight_runs = runs_of(region, is_straight);
  for (const Op op : region.ops()) {
    if (is_straight(op) || is_in_tail(op) || (op.is("ForLoop") && is_seldom(op)))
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
  for (const Op loop : graph.ops("ForLoop"))
    if (is_seldom(loop) && !is_chained(loop))
      version_seldom(loop);
}

} // namespace

WAVESMITH_PLUGIN(.name = "VersionAccesses", .version = "1.0",
                 .summary =
                     "Guards wide accesses with 32-bit offsets, and keeps a general fallback",
                 .role = WS_PASS, .needs = "distributed reductions_lowered",
                 .excludes = "staged prefetched addressed",
                 .apply = entry<through_wrappers<version_accesses>>)
