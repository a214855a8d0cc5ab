#include "overlap.hpp"

namespace wavesmith::roles {

namespace {

/// What consume() leaves: a Wait, multiplies, their await, a Signal and the ring's advance.
struct Batch {
  static std::optional<Batch> ending_in(Op await) {
    const Ops ops = await.region().ops();
    auto first = std::ranges::find(ops, await);
    const Ops after = ops_after(await);
    while (first != ops.begin() && first[-1].is("GroupMultiply"))
      --first;
    if (first == ops.begin() || !first[-1].is("Wait") || after.size() < 2 || !after[0].is("Signal"))
      return std::nullopt;
    return Batch{{first - 1, std::ranges::find(ops, await)}, await, after[0], after[1]};
  }

  Ops all() const { return joined(start, {await, free, advance}); }
  bool shares_tiles_with(Op op) const {
    return std::ranges::any_of(start, [&](Op own) {
      return overlap(of_kind(storage_of(own), "WaveTile"),
                     joined(registers_of(op, false), registers_of(op, true)));
    });
  }

  Ops start;
  Op await;
  Op free;
  Op advance;
};

Expr has_steps(Op loop) { return less(loop.get("begin").expr(), loop.get("end").expr()); }

void only_if(Expr condition, const Ops& ops) {
  wrap(ops, "Conditional", {{"condition", condition}});
}

/// Where a step must await its own multiplies, it uses that time to wait for the next slot.
void wait_early(Op loop) {
  const Ops ops = loop.body().ops();
  const Ops waits = of_kind(ops, "Wait");
  const Ops awaits = of_kind(ops, "AwaitMultiplies");
  if (waits.size() != 1 || awaits.empty())
    return;
  const Op wait = waits.front();
  const Op first = copy_of(wait, loop.region());
  insert_before(loop, first);
  only_if(has_steps(loop), {first});
  const Coord taken = of_kind(references(wait.get("slot").expr()), "Variable").at(0);
  const int64_t slots = wait.connection("signal").get("slots").integer();
  wait.set("slot", (taken + 1) % slots).set("parity", (taken + 1) / slots % 2);
  insert_before(awaits.back(), wait);
  only_if(less(loop.connection("counter") + 1, loop.get("end").expr()), {wait});
}

void defer(Op loop, const Batch& batch) {
  if (std::ranges::any_of(without(loop.body().ops(), batch.all()),
                          [&](Op op) { return batch.shares_tiles_with(op); }))
    return wait_early(loop);
  const int64_t slots = batch.free.connection("signal").get("slots").integer();
  batch.free.set("slot", (result_of(batch.advance) + (slots - 1)) % slots);
  const Op last_await = copy_of(batch.await, loop.region());
  const Op last_free = copy_of(batch.free, loop.region());
  insert_after(loop, last_await);
  insert_after(last_await, last_free);
  only_if(has_steps(loop), {last_free});
  batch.await.set("pending", 1);
  only_if(less(loop.get("begin").expr(), loop.connection("counter")), {batch.free});
}

/// Each group waits for its turn before `wait`, and passes it on before whichever of the `awaits`
/// it comes to.
void take_turns(Op wait, const Ops& awaits) {
  const Graph graph(wait.context());
  const Op kernel = enclosing(wait, "Kernel");
  const int64_t waves = Target(graph)["groups"]["waves"].integer();
  const int64_t groups = kernel.get("waves").integer() / waves;
  if (groups < 2)
    return;
  const Coord signal = add_signal(graph, "turns", groups, waves);
  const Expr group = wave_of(kernel) / waves;
  const Coord parity = add_counter(graph, "turn", 2);
  const Op first = top_in(kernel, wait).body().ops().front();
  insert_before(first, add_assign(first.region(), parity,
                                  select(equal(group, 0), graph.integer(1), graph.integer(0))));
  insert_before(
      wait,
      wait.region().add("Wait", {{"slot", group}, {"parity", parity}}).connect("signal", signal));
  insert_before(wait, add_assign(wait.region(), parity, 1 - parity));
  for (const Op await : awaits)
    insert_before(
        await,
        await.region().add("Signal", {{"slot", (group + 1) % groups}}).connect("signal", signal));
}

/// No multiply is then under way at the loop's end, which the assembler would not allow.
void rotate(Op loop, const Batch& head, const Batch& tail, bool takes_turns) {
  const Ops ops = loop.body().ops();
  const Ops before(ops.begin(), std::ranges::find(ops, head.start.front()));
  const Ops after = ops_after(tail.advance);
  if (std::ranges::any_of(before, [&](Op op) { return head.shares_tiles_with(op); }) ||
      std::ranges::any_of(after, [&](Op op) { return tail.shares_tiles_with(op); }))
    return;
  for (const Op op : after)
    insert_before(tail.start.front(), op);
  Ops first;
  for (const Op op : head.all()) {
    insert_before(loop, first.emplace_back(copy_of(op, loop.region())));
    insert_before(tail.await, op);
  }
  only_if(has_steps(loop), first);
  const Op choice =
      wrap(head.all(), "Conditional",
           {{"condition", less(loop.connection("counter") + 1, loop.get("end").expr())}});
  relocate(tail.await, choice.body(WS_ELSE));
  if (takes_turns)
    take_turns(tail.start.front(), {head.await, tail.await});
}

} // namespace

void overlap_steps(Op loop, bool takes_turns) {
  std::vector<Batch> batches;
  for (const Op await : of_kind(loop.body().ops(), "AwaitMultiplies"))
    if (const std::optional<Batch> batch = Batch::ending_in(await))
      batches.push_back(*batch);
    else
      return wait_early(loop);
  if (batches.size() == 1)
    defer(loop, batches[0]);
  if (batches.size() == 2)
    rotate(loop, batches[0], batches[1], takes_turns);
}

} // namespace wavesmith::roles
