// How many of a lane's 32-bit registers a kernel's values take at once.
//
//     const RegisterPressure pressure(kernel);
//     if (pressure.spare_in(loop) >= registers_in(tile))
//       ... // a second copy of the tile fits
//
// It counts the live elements of WaveTiles and per-lane Variables. Until loops are unrolled, an
// operation whose elements depend on a counter counts with its whole tile.
#pragma once

#include <wavesmith/find.hpp>
#include <wavesmith/target.hpp>

#include <ranges>

namespace wavesmith {

/// What one lane of a kernel can have, given its waves.
inline int64_t register_budget(Op kernel) {
  const Value registers = Target(Graph(kernel.context()))["registers"];
  const int64_t simds = registers["simds"].integer();
  const int64_t waves_per_simd = (kernel.get("waves").integer() + simds - 1) / simds;
  return std::min(registers["per_simd"].integer() / waves_per_simd,
                  registers["vector"].integer() + registers["accumulator"].integer_or(0));
}

inline int64_t registers_in(Coord tile) {
  return (element_count(dims_of(tile)) * bit_size(tile.type()) + 31) / 32;
}

/// Describes the kernel as it was when this was made.
class RegisterPressure {
public:
  /// What the emitter needs beside the graph's values, for addresses and temporaries.
  static constexpr int64_t reserve = 16;

  explicit RegisterPressure(Op kernel)
      : budget_(register_budget(kernel) -
                Target(Graph(kernel.context()))["registers"]["reserve"].integer_or(0)) {
    Live live;
    walk(kernel.body(), live);
  }

  /// The most that are live while `op` runs, with those that only outlast it.
  int64_t most_in(Op op) const { return most_.at(op); }
  /// How many more would fit there. It may be negative.
  int64_t spare_in(Op op) const { return budget_ - reserve - most_in(op); }

  /// The same for a region, if its operations ran in this order.
  int64_t spare_with(const Region& region, const std::vector<Op>& order) const {
    Live live = at_end_.at({region.owner(), region.branch()});
    int64_t most = 0;
    for (const Op op : std::views::reverse(order))
      most = std::max(most, pass(op, live));
    return budget_ - reserve - most;
  }

private:
  /// Whether each element may still be read.
  struct Live {
    std::map<Coord, std::vector<bool>> elements;
    int64_t bits = 0;

    void set(const Effect& effect, bool is_live) {
      const Coord storage = effect.storage;
      if (!storage.is("WaveTile") &&
          !(storage.is("Variable") && storage.get("time").string() == "lane"))
        return;
      // Most indices fit a register, and masks lie elsewhere.
      const ws_type type = storage.type();
      const int64_t size = type == WS_I64 ? 32 : type == WS_BOOL ? 0 : bit_size(type);
      std::vector<bool>& own = elements[storage];
      own.resize(std::max<size_t>(own.size(), effect.first + effect.count));
      for (int64_t i = effect.first; i < effect.first + effect.count; ++i) {
        bits += size * (int{is_live} - int{own[i]});
        own[i] = is_live;
      }
    }

    void add(const Live& other) {
      for (const auto& [storage, own] : other.elements)
        for (auto first = std::ranges::find(own, true); first != own.end();) {
          const auto last = std::find(first, own.end(), false);
          const ws_effect run{
              .storage = storage.raw(), .first = first - own.begin(), .count = last - first};
          set(Effect(storage.context(), run), true);
          first = std::find(last, own.end(), true);
        }
    }

    int64_t registers() const { return (bits + 31) / 32; }
  };

  /// Takes `live` from after `op` to before it. Returns the most in between.
  int64_t pass(Op op, Live& live) const {
    int64_t most = live.registers();
    if (op.is("ForLoop")) {
      for (int round = 0; round < 2; ++round) { // the second sees what the next iteration reads
        Live inner = live;
        most = std::max(most, walk(op.body(), inner));
        live.add(inner);
      }
    } else if (op.is("Conditional")) {
      Live other = live;
      most = std::max(walk(op.body(), live), walk(op.body(WS_ELSE), other));
      live.add(other);
    } else {
      const std::vector<Effect> effects = op.effects();
      for (const bool writes : {true, false})
        for (const Effect& effect : effects)
          if (effect.writes == writes)
            live.set(effect, !writes);
    }
    return std::max(most, live.registers());
  }

  int64_t walk(const Region& region, Live& live) const {
    at_end_[{region.owner(), region.branch()}] = live;
    const std::vector<Op> ops = region.ops();
    int64_t most = live.registers();
    for (const Op op : std::views::reverse(ops))
      most = std::max(most, most_[op] = pass(op, live));
    return most;
  }

  int64_t budget_;
  mutable std::map<Op, int64_t> most_;
  mutable std::map<std::pair<Op, ws_branch>, Live> at_end_;
};

} // namespace wavesmith
