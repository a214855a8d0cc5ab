// Unrolling chains everything in program order. Where a region holds several multiplies, this pass
// keeps only the order that the storage demands between them, the loads and the vector work, so
// that a scheduler can interleave them.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

#include <functional>
#include <utility>

using namespace wavesmith;

namespace {

/// All else keeps its order, since it may mean more than its effects say.
bool is_freed(Op op) {
  return op.is("Multiply") || op.is("LoadTiled") || op.is("LoadLDSTile") ||
         op.is("LoadTileDirect2LDS") || op.is("Assign") || op.is("Shuffle");
}

bool uses_tensor(Op op, bool writing) {
  return std::ranges::any_of(op.effects(), [&](const Effect& effect) {
    return effect.writes == writing && effect.storage.is("Tensor");
  });
}

/// Keeps each operation that passes `is_held` between the fences before and after it.
template <class Fence, class Held>
void keep_between_fences(const std::vector<Op>& ops, const Fence& is_fence, const Held& is_held) {
  Op fence;
  std::vector<Op> since_fence;
  for (const Op op : ops) {
    if (!is_fence(op) && !is_held(op))
      continue;
    if (fence)
      link(fence, op);
    if (is_fence(op)) {
      connect_all_pairs(std::exchange(since_fence, {}), {op});
      fence = op;
    } else {
      since_fence.push_back(op);
    }
  }
}

/// Returns whether there was anything to gain.
bool free_region(const Region& region) {
  const std::vector<Op> ops = region.ops();
  if (region.owner().get("scheduled").boolean_or(false) || of_kind(ops, "Multiply").size() < 2)
    return false;
  const std::vector<Dependence> dependences = region.dependences();
  for (const Op op : ops)
    for (const Op earlier : op.predecessors())
      unlink(earlier, op);
  for (const Dependence& dependence : dependences)
    if (dependence.distance == 0)
      link(dependence.earlier, dependence.later);

  const auto never = [](Op) { return false; };
  keep_between_fences(ops, std::not_fn(is_freed), never);
  // Two tensors may be the same memory, and a priority is meant for what follows it.
  keep_between_fences(
      ops, [](Op op) { return uses_tensor(op, true); },
      [](Op op) { return uses_tensor(op, false); });
  keep_between_fences(ops, [](Op op) { return op.is("SetPriority"); }, is_freed);
  return true;
}

void remove_implicit_scheduling(Graph graph) {
  int64_t freed = 0;
  for (const Region& region : all_regions(graph))
    freed += free_region(region) ? 1 : 0;
  if (freed > 0)
    graph.remark("regions whose multiplies and loads may now be reordered: {}", freed);
  else
    graph.remark("the order stays: no unscheduled region has several multiplies");
}

} // namespace

WAVESMITH_PLUGIN(.name = "RemoveImplicitScheduling", .version = "1.0",
                 .summary = "Drops the order that unrolling left between independent multiplies",
                 .role = WS_PASS, .needs = "single_accesses",
                 .apply = entry<remove_implicit_scheduling>)
