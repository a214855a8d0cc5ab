// The multiplies keep their order and are cut into equal shares. What feeds them comes as late as
// it can, which saves registers. Traffic for later steps comes as early as there is room for it.
#include "phases.hpp"

#include <wavesmith/arithmetic.hpp>
#include <wavesmith/find.hpp>

#include <ranges>

namespace wavesmith::ping_pong {

namespace {

struct Constraint {
  size_t earlier;
  int64_t gap; ///< in phases
};

/// For each operation, the nearest earlier ones that use its slots and conflict with it.
std::vector<std::vector<Constraint>> constraints_of(const Body& body) {
  struct Slot {
    std::vector<size_t> writer;
    std::vector<size_t> readers;
  };
  std::map<Coord, std::vector<Slot>> slots;
  std::vector<std::vector<Constraint>> all(body.ops.size());
  for (size_t i = 0; i < body.ops.size(); ++i) {
    const Op op = body.ops[i];
    for (const Effect& effect : op.effects()) {
      std::set<size_t> conflicting;
      std::vector<Slot>& own = slots[effect.storage];
      own.resize(std::max<size_t>(own.size(), effect.first + effect.count));
      for (Slot& slot : std::span(own).subspan(effect.first, effect.count)) {
        conflicting.insert(slot.writer.begin(), slot.writer.end());
        if (effect.writes) {
          conflicting.insert(slot.readers.begin(), slot.readers.end());
          slot = {{i}, {}};
        } else {
          slot.readers.push_back(i);
        }
      }
      conflicting.erase(i);
      for (const size_t earlier : conflicting) {
        const Op other = body.ops[earlier];
        const bool is_apart = effect.storage.is("LDS") ? body.epoch.at(other) != body.epoch.at(op)
                                                       : other.is("Multiply") && !op.is("Multiply");
        all[i].push_back({earlier, is_apart ? 1 : 0});
      }
    }
  }
  return all;
}

class Dealer {
public:
  Dealer(const Body& body, int64_t phases_per_step)
      : ops_(body.ops), before_(constraints_of(body)), count_(phases_per_step * body.steps),
        latest_(ops_.size(), count_ - 1), is_awaited_(ops_.size()), phases_(count_) {
    // Loads go out in the first half of a step, which leaves the second to cover their latency.
    const auto loads = std::ranges::count_if(ops_, is_global_access);
    quota_ = ceil_div(loads, std::max<int64_t>(count_ / 2, 1));
  }

  std::vector<Phase> run() {
    find_latest();
    std::vector<int64_t> phase(ops_.size());
    for (size_t i = 0; i < ops_.size(); ++i) {
      int64_t earliest = 0;
      for (const auto [earlier, gap] : before_[i])
        earliest = std::max(earliest, phase[earlier] + gap);
      if (earliest > latest_[i])
        return {};
      const Op op = ops_[i];
      phase[i] =
          is_awaited_[i] || op.is("Await") ? latest_[i] : with_room(op, earliest, latest_[i]);
      (op.is("Multiply") ? phases_[phase[i]].multiplies : phases_[phase[i]].memory).push_back(op);
    }
    return phases_;
  }

private:
  void find_latest() {
    const int64_t multiplies = std::ssize(of_kind(ops_, "Multiply"));
    int64_t position = multiplies;
    for (size_t i = ops_.size(); i-- > 0;) {
      if (ops_[i].is("Multiply")) {
        latest_[i] = std::min(latest_[i], --position * count_ / multiplies);
        is_awaited_[i] = true;
      }
      for (const auto [earlier, gap] : before_[i]) {
        latest_[earlier] = std::min(latest_[earlier], latest_[i] - gap);
        if (is_awaited_[i] && !ops_[i].is("LoadLDSTile") && !is_global_access(ops_[earlier]))
          is_awaited_[earlier] = true;
      }
    }
  }

  int64_t with_room(Op op, int64_t earliest, int64_t latest) const {
    const auto taken = [&](int64_t phase) {
      return std::ranges::count_if(phases_[phase].memory, [&](Op other) {
        return is_global_access(op) ? is_global_access(other) : other.is(op.kind());
      });
    };
    for (int64_t phase = earliest; phase <= latest; ++phase)
      if (taken(phase) < quota_)
        return phase;
    return std::ranges::min(std::views::iota(earliest, latest + 1), {}, taken);
  }

  const std::vector<Op>& ops_;
  std::vector<std::vector<Constraint>> before_;
  int64_t count_;
  int64_t quota_;
  std::vector<int64_t> latest_;
  std::vector<bool> is_awaited_; ///< by a multiply, through registers alone
  std::vector<Phase> phases_;
};

} // namespace

std::vector<Phase> deal(const Body& body, int64_t phases_per_step) {
  return Dealer(body, phases_per_step).run();
}

} // namespace wavesmith::ping_pong
