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

#include <bit>
#include <ranges>
#include <unordered_map>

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
  /// The place of one piece of storage among the bits of a Live, and what each element takes.
  struct Place {
    size_t first_word = 0;
    int64_t elements = 0;
    int64_t bits = 0;
  };

  /// Whether each element may still be read.
  struct Live {
    std::vector<uint64_t> words;
    int64_t bits = 0;

    void set(size_t word, uint64_t value, int64_t each) {
      words.resize(std::max(words.size(), word + 1));
      bits += each * (std::popcount(value) - std::popcount(std::exchange(words[word], value)));
    }
    uint64_t at(size_t word) const { return word < words.size() ? words[word] : 0; }
    int64_t registers() const { return (bits + 31) / 32; }
  };

  const Place& place_of(Coord storage) const {
    const auto [entry, is_new] = places_.try_emplace(storage);
    const bool is_tile = is_new && storage.is("WaveTile");
    if (is_tile || (is_new && storage.is("Variable") && storage.get("time").string() == "lane")) {
      // Most indices fit a register, and masks lie elsewhere.
      const ws_type type = storage.type();
      entry->second = {element_bits_.size(), is_tile ? element_count(dims_of(storage)) : 1,
                       type == WS_I64    ? 32
                       : type == WS_BOOL ? 0
                                         : bit_size(type)};
      element_bits_.insert(element_bits_.end(), (entry->second.elements + 63) / 64,
                           entry->second.bits);
    }
    return entry->second;
  }

  void set(Live& live, const Effect& effect, bool is_live) const {
    const Place& place = place_of(effect.storage);
    const int64_t end = std::min(effect.first + effect.count, place.elements);
    for (int64_t first = effect.first, count = 0; first < end; first += count) {
      count = std::min(end - first, 64 - first % 64);
      const uint64_t run = ~uint64_t{0} >> (64 - count) << first % 64;
      const size_t word = place.first_word + first / 64;
      live.set(word, is_live ? live.at(word) | run : live.at(word) & ~run, place.bits);
    }
  }

  void add(Live& live, const Live& other) const {
    for (size_t word = 0; word < other.words.size(); ++word)
      if ((other.words[word] & ~live.at(word)) != 0)
        live.set(word, live.at(word) | other.words[word], element_bits_[word]);
  }

  /// Takes `live` from after `op` to before it. Returns the most in between.
  int64_t pass(Op op, Live& live) const {
    int64_t most = live.registers();
    if (op.is("ForLoop")) {
      for (int round = 0; round < 2; ++round) { // the second sees what the next iteration reads
        Live inner = live;
        most = std::max(most, walk(op.body(), inner));
        add(live, inner);
      }
    } else if (op.is("Conditional")) {
      Live other = live;
      most = std::max(walk(op.body(), live), walk(op.body(WS_ELSE), other));
      add(live, other);
    } else {
      const std::vector<Effect> effects = op.effects();
      for (const bool writes : {true, false})
        for (const Effect& effect : effects)
          if (effect.writes == writes)
            set(live, effect, !writes);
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
  mutable std::unordered_map<Coord, Place, HandleHash> places_;
  mutable std::vector<int64_t> element_bits_; ///< for each word of a Live
  mutable std::unordered_map<Op, int64_t, HandleHash> most_;
  mutable std::map<std::pair<Op, ws_branch>, Live> at_end_;
};

} // namespace wavesmith
