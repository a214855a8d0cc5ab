// Unrolls the loops that ask for it: wholly if their steps are few and known, else by `unroll`.
// The copies are chained in program order, and each has fresh registers for what is private to it.
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr int64_t max_operations = 100'000;

void check_size(Op loop, int64_t copies) {
  if (copies > max_operations / static_cast<int64_t>(loop.descendants().size() + 1))
    refuse("unrolling the loop over %{} {} times would make more than {} operations",
           loop.connection("counter").name(), copies, max_operations);
}

/// Copies of the loop's body, one for each step, in `region`.
std::vector<std::vector<Op>> copy_body(Op loop, const Region& region, Expr first, int64_t copies) {
  check_size(loop, copies);
  const std::set<Coord> fresh = copies > 1 ? private_registers(loop) : std::set<Coord>();
  std::vector<std::vector<Op>> bodies;
  bodies.reserve(std::max<int64_t>(copies, 0));
  for (int64_t copy = 0; copy < copies; ++copy)
    bodies.push_back(
        Cloner::with_fresh(copy == 0 ? std::set<Coord>() : fresh)
            .clone(loop.body().ops(), region, {{loop.connection("counter"), first + copy}}));
  return bodies;
}

void unroll_whole(Op loop) {
  const Expr begin = loop.resolve("begin");
  const int64_t steps = (loop.resolve("end") - begin).constant().value_or(0);
  std::vector<Op> ops;
  for (const std::vector<Op>& body : copy_body(loop, loop.region(), begin, steps))
    ops.insert(ops.end(), body.begin(), body.end());
  replace(loop, ops);
}

/// In a short loop, `step % copies` has become `step`. That picks the registers of a copy only once
/// the remainder is taken again.
void fix_registers(Op op) {
  Bindings bindings = bindings_of(op);
  for (auto& [dim, value] : bindings)
    if (dim.is("Unroll") && (value % dim.size()).constant())
      value = value % dim.size();
  set_bindings(op, bindings);
}

void unroll_by(Graph graph, Op loop, int64_t factor) {
  resolve_bounds(loop);
  const Coord counter = loop.connection("counter");
  const Expr begin = loop.resolve("begin");
  const Expr end = loop.resolve("end");
  const Coord round =
      graph.add_dimension(counter.name() + "_round", ceil_div(counter.size(), factor), "ForLoop");
  const Op unrolled = copy_of(loop, loop.region())
                          .connect("counter", round)
                          .set("begin", 0)
                          .set("end", ceil_div(end - begin, factor));
  unrolled.unset("unroll");

  const Expr first = begin + round * factor;
  std::vector<Op> ops;
  int64_t copy = 0;
  for (const std::vector<Op>& body : copy_body(loop, unrolled.body(), first, factor)) {
    if (copy == 0 || (end - begin).is_multiple_of(factor))
      ops.insert(ops.end(), body.begin(), body.end());
    else
      ops.push_back(wrap(body, "Conditional", {{"condition", less(first + copy, end)}}));
    ++copy;
  }
  set_order(unrolled.body(), ops);
  if (counter.size().facts().max <= factor)
    std::ranges::for_each(unrolled.descendants(), fix_registers);
  replace(loop, {unrolled});
}

void unroll_loops(Graph graph) {
  std::vector<Op> loops = graph.ops("ForLoop");
  // Inner loops come later in program order, and must go first.
  std::ranges::reverse(loops);
  for (const Op loop : loops) {
    const int64_t factor = loop.get("unroll").integer_or(1);
    if (!is_unrolled_whole(loop) && factor == 1)
      continue;
    if (!has_steady_bounds(loop))
      refuse("a loop that changes its own bounds cannot be unrolled: {}", loop.text());
    if (is_unrolled_whole(loop))
      unroll_whole(loop);
    else if (!loop.body().ops().empty())
      unroll_by(graph, loop, factor);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "UnrollLoops", .version = "1.0",
                 .summary = "Unrolls the loops that ask for it", .role = WS_PASS,
                 .establishes = "loops_unrolled", .apply = entry<unroll_loops>)
