// The multiplies keep their order and are cut into equal shares. What feeds them comes as late as
// it can, which saves registers. Traffic for later steps is spread evenly, as far as its latency
// allows.
#include "phases.hpp"

#include <wavesmith/find.hpp>

#include <functional>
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
  Dealer(const Body& body, const Timing& timing)
      : ops_(body.ops), before_(constraints_of(body)), count_(timing.phases), cover_(timing.cover),
        latest_(ops_.size(), count_ - 1), is_awaited_(ops_.size()), is_consumed_(ops_.size()),
        phase_(ops_.size()), phases_(count_) {}

  std::vector<Phase> run() {
    find_latest();
    for (size_t i = 0; i < ops_.size(); ++i) {
      int64_t earliest = 0;
      int64_t landed = 0;
      for (const auto [earlier, gap] : before_[i]) {
        earliest = std::max(earliest, phase_[earlier] + gap);
        if (waits_for(i, earlier))
          landed = std::max(landed, phase_[earlier] + cover_);
      }
      if (earliest > latest_[i])
        return {};
      const Op op = ops_[i];
      const int64_t in_time = latest_[i] - (is_consumed_[i] ? cover_ : 0);
      phase_[i] = is_awaited_[i] || op.is("Await")
                      ? latest_[i]
                      : with_room(op, std::clamp(landed, earliest, latest_[i]), in_time);
      (op.is("Multiply") ? phases_[phase_[i]].multiplies : phases_[phase_[i]].memory).push_back(op);
    }
    put_loads_last();
    return phases_;
  }

private:
  bool waits_for(size_t later, size_t earlier) const {
    return is_global_access(ops_[earlier]) && !is_global_access(ops_[later]);
  }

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
        if (waits_for(i, earlier) || (is_consumed_[i] && ops_[earlier].is("LoadTileDirect2LDS")))
          is_consumed_[earlier] = true;
        else if (is_awaited_[i] && !ops_[i].is("LoadLDSTile"))
          is_awaited_[earlier] = true;
      }
    }
  }

  /// The first phase that has less than its share of such operations, or else the emptiest.
  int64_t with_room(Op op, int64_t earliest, int64_t latest) const {
    const auto is_alike = [&](Op other) {
      return is_global_access(op) ? is_global_access(other) : other.is(op.kind());
    };
    const auto taken = [&](int64_t phase) {
      return std::ranges::count_if(phases_[phase].memory, is_alike);
    };
    const int64_t all = std::ranges::count_if(ops_, is_alike);
    for (int64_t phase = earliest; phase <= latest; ++phase)
      if (taken(phase) < all * (phase + 1) / count_ - all * phase / count_)
        return phase;
    return std::ranges::min(std::views::iota(earliest, std::max(earliest, latest) + 1), {}, taken);
  }

  /// A load may have to queue, and a barrier must wait for LDS. This way the two overlap.
  void put_loads_last() {
    std::set<Op> followed;
    for (size_t i = 0; i < ops_.size(); ++i)
      for (const Constraint& constraint : before_[i])
        if (waits_for(i, constraint.earlier) && phase_[constraint.earlier] == phase_[i])
          followed.insert(ops_[i]);
    for (Phase& phase : phases_)
      if (std::ranges::none_of(phase.memory, [&](Op op) { return followed.contains(op); }))
        std::ranges::stable_partition(phase.memory, std::not_fn(is_global_access));
  }

  const std::vector<Op>& ops_;
  std::vector<std::vector<Constraint>> before_;
  int64_t count_;
  int64_t cover_;
  std::vector<int64_t> latest_;
  std::vector<bool> is_awaited_;  ///< by a multiply, through registers alone
  std::vector<bool> is_consumed_; ///< it is a load, and the body waits for it
  std::vector<int64_t> phase_;
  std::vector<Phase> phases_;
};

} // namespace

std::vector<Phase> deal(const Body& body, const Timing& timing) {
  return Dealer(body, timing).run();
}

} // namespace wavesmith::ping_pong
