// Lets waves run independently, by putting a barrier between any two accesses to one LDS slot of
// which one writes.
#include <wavesmith/draft/boxes.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

/// What other waves may still be doing to LDS, since the last barrier.
using Pending = std::vector<Effect>;

Pending lds_effects(Op op) {
  Pending effects = op.effects();
  std::erase_if(effects, [](const Effect& effect) { return !effect.storage.is("LDS"); });
  return effects;
}

void add_all(Pending& pending, const Pending& more) {
  pending.insert(pending.end(), more.begin(), more.end());
}

bool conflicts(const Pending& pending, const Pending& next) {
  return std::ranges::any_of(next, [&](const Effect& effect) {
    return std::ranges::any_of(pending,
                               [&](const Effect& other) { return effect.conflicts(other); });
  });
}

/// All that one iteration may leave pending for the next.
Pending carried_by(const Region& body) {
  Pending pending;
  for (const Op op : body.ops()) {
    if (op.is("Barrier"))
      pending.clear();
    else
      add_all(pending, lds_effects(op));
  }
  return pending;
}

void check_all_waves_arrive(Op op) {
  for (Op outer = enclosing(op, "Conditional"); outer; outer = enclosing(outer, "Conditional"))
    if (outer.resolve("condition").time() > WS_WORKGROUP)
      refuse("{} needs a barrier, but only some waves reach it", op.text());
}

Pending synchronise(const Region& region, Pending pending);

Pending synchronise_inside(Op op, const Pending& before) {
  if (op.is("Conditional")) {
    Pending after = synchronise(op.body(), before);
    add_all(after, synchronise(op.body(WS_ELSE), before));
    return after;
  }
  const auto synchronise_body = [&] {
    Pending entering = before;
    add_all(entering, carried_by(op.body()));
    return synchronise(op.body(), entering);
  };
  const std::vector<Op> given = op.descendants("Barrier");
  Pending after = synchronise_body();
  // The first barrier was placed before the last was known, which may already do its work.
  const std::vector<Op> barriers = of_kind(op.body().ops(), "Barrier");
  if (barriers.size() > 1 && !is_in(given, barriers.front())) {
    purge(barriers.front());
    after = synchronise_body();
  }
  add_all(after, before); // the loop may not run at all
  return after;
}

Pending synchronise(const Region& region, Pending pending) {
  std::vector<Op> order;
  const std::vector<Op> ops = region.ops();
  for (const Op op : ops) {
    const Pending effects = lds_effects(op);
    const bool only_reads = std::ranges::none_of(effects, &Effect::writes);
    if (op.is("Barrier")) {
      pending.clear();
    } else if ((op.is("ForLoop") || op.is("Conditional")) && !only_reads) {
      pending = synchronise_inside(op, pending);
    } else {
      // A direct load must wait for the slot when it is issued, but writes it at its Await.
      if (!op.is("Await") && conflicts(pending, effects)) {
        check_all_waves_arrive(op);
        order.push_back(region.add("Barrier"));
        pending.clear();
      }
      if (!op.is("LoadTileDirect2LDS"))
        add_all(pending, effects);
    }
    order.push_back(op);
  }
  if (order.size() != ops.size())
    set_order(region, order);
  return pending;
}

void add_barriers(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    if (!has_roles(kernel))
      synchronise(kernel.body(), {});
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddLDSBarriers", .version = "1.0",
                 .summary = "Adds the barriers that let waves run independently", .role = WS_PASS,
                 .needs = "distributed reductions_lowered",
                 .excludes = "synchronised single_accesses", .establishes = "synchronised",
                 .apply = entry<add_barriers>)
