#include "copy_groups.hpp"

#include <wavesmith/find.hpp>

namespace ptx {
namespace {

using namespace wavesmith;

using Slot = std::pair<Coord, int64_t>;
using Slots = std::set<Slot>;

Slots slots_of(Op op) {
  Slots slots;
  for (const Effect& effect : op.effects())
    for (int64_t i = 0; effect.storage.is("LDS") && i < effect.count; ++i)
      slots.emplace(effect.storage, effect.first + i);
  return slots;
}

bool has_copies(Op op) {
  return !op.descendants("LoadTileDirect2LDS").empty() || !op.descendants("Await").empty();
}

struct State {
  Slots open;                ///< written by copies that are in no group yet
  std::map<Slot, int> newer; ///< for a slot that may be in flight: the fewest groups after its own

  void commit() {
    for (auto& [slot, count] : newer)
      ++count;
    for (const Slot& slot : std::exchange(open, {}))
      newer[slot] = 0;
  }

  /// Returns whether that changed anything.
  bool merge(const State& other) {
    const std::map<Slot, int> before = newer;
    for (const auto& [slot, count] : other.newer)
      newer[slot] = std::min(newer.emplace(slot, count).first->second, count);
    return newer != before;
  }
};

/// A loop's body is walked until its state settles. Each walk replaces what the last one noted.
class Planner {
public:
  explicit Planner(CopyGroups& groups) : groups_(groups) {}

  /// Leaves nothing open. Returns how many groups it committed, not counting those inside loops.
  int walk(const Region& region, State& state) {
    int commits = 0;
    for (const Op op : region.ops()) {
      const bool closes = !state.open.empty() && must_close(op, state.open);
      if (closes) {
        state.commit();
        groups_.commits_before[op] = 1;
      }
      commits += (closes ? 1 : 0) + step(op, state);
    }
    const bool closes = !state.open.empty();
    if (closes)
      state.commit();
    groups_.commits_at_end[{region.owner(), region.branch()}] = closes ? 1 : 0;
    return commits + (closes ? 1 : 0);
  }

private:
  static bool must_close(Op op, const Slots& open) {
    if (!op.is("LoadTileDirect2LDS"))
      return op.is("Await") || !regions_of(op).empty();
    const Slots written = slots_of(op);
    return std::ranges::any_of(open, [&](const Slot& slot) {
      return slot.first == op.connection("lds") && !written.contains(slot);
    });
  }

  int step(Op op, State& state) {
    if (op.is("LoadTileDirect2LDS"))
      state.open.merge(slots_of(op));
    else if (op.is("Await"))
      await(op, state);
    else if (regions_of(op).empty() || !has_copies(op))
      return 0;
    else if (op.is("Conditional"))
      return branch(op, state);
    else if (op.is("ForLoop"))
      repeat(op, state);
    else
      return walk(op.body(), state);
    return 0;
  }

  void await(Op op, State& state) {
    int left = INT32_MAX;
    for (const Slot& slot : slots_of(op))
      if (state.newer.contains(slot))
        left = std::min(left, state.newer[slot]);
    groups_.groups_left.erase(op);
    if (left != INT32_MAX)
      groups_.groups_left[op] = left;
    std::erase_if(state.newer, [&](const auto& entry) { return entry.second >= left; });
  }

  /// Empty groups in the shorter arm keep a skipped prefetch from shortening every later wait.
  int branch(Op op, State& state) {
    std::array<State, 2> arms{state, state};
    const std::array counts{walk(op.body(WS_BODY), arms[0]), walk(op.body(WS_ELSE), arms[1])};
    const ws_branch shorter = counts[0] < counts[1] ? WS_BODY : WS_ELSE;
    const int lacking = arms[shorter].newer.empty() ? 0 : std::abs(counts[0] - counts[1]);
    for (int i = 0; i < lacking; ++i)
      arms[shorter].commit();
    groups_.commits_at_end[{op, shorter}] += lacking;
    state = arms[0];
    state.merge(arms[1]);
    return std::max(counts[0], counts[1]);
  }

  void repeat(Op loop, State& state) {
    for (bool changed = true; changed;) {
      State after = state;
      walk(loop.body(), after);
      changed = state.merge(after);
    }
  }

  CopyGroups& groups_;
};

} // namespace

CopyGroups::CopyGroups(Op kernel) {
  State state;
  Planner(*this).walk(kernel.body(), state);
}

} // namespace ptx
