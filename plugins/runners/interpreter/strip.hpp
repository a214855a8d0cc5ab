// The unit of evaluation: 64 values side by side. They are the lanes of a wave, or a run along the
// last axis of a MacroTile.
#pragma once

#include <wavesmith/draft/numeric.hpp>

#include <array>
#include <bit>
#include <vector>

namespace wavesmith::interpreter {

inline constexpr int strip_size = 64;

/// One bit for each lane of a strip.
using Mask = uint64_t;
inline constexpr Mask all_lanes = ~Mask{0};

constexpr Mask bit(int64_t lane) { return Mask{1} << lane; }
constexpr Mask first_lanes(int64_t count) {
  return count >= strip_size ? all_lanes : bit(count) - 1;
}

template <class Visit> void for_each_lane(Mask lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(std::countr_zero(lanes));
}

template <class Test> Mask lanes_where(const Test& test) {
  Mask lanes = 0;
  for (int lane = 0; lane < strip_size; ++lane)
    lanes |= Mask{test(lane)} << lane;
  return lanes;
}

/// The lanes whose values mean nothing. That is harmless until one of them is used.
struct Taint {
  Mask undefined = 0; ///< comes from storage that was never written
  Mask broken = 0;    ///< comes from a value that broke `promise`
  ws_expr promise{};

  Mask any() const { return undefined | broken; }
  Taint only(Mask lanes) const { return {undefined & lanes, broken & lanes, promise}; }
  /// The taint of one lane, given to `lanes`.
  Taint moved(int64_t lane, Mask lanes) const {
    return {(undefined & bit(lane)) != 0 ? lanes : 0, (broken & bit(lane)) != 0 ? lanes : 0,
            promise};
  }
  Taint operator|(const Taint& other) const {
    return {undefined | other.undefined, broken | other.broken,
            broken != 0 ? promise : other.promise};
  }
};

/// A view of a strip. One that is the same in all lanes holds a single value, and has step 0.
struct Values {
  const ws_scalar* data;
  int step;
  Taint taint;

  ws_scalar operator[](int lane) const { return data[lane * step]; }
  int64_t integer(int lane = 0) const { return data[lane * step].integer; }
};

template <class Item> using Lanes = std::array<Item, strip_size>;

/// Elements as memory holds them.
struct Bits {
  Lanes<uint64_t> lanes{};
  Mask undefined = 0;
};

/// The element that starts at that bit.
inline uint64_t bits_at(ws_type type, const std::byte* memory, uint64_t first) {
  return bit_size(type) < 8
             ? read_field(reinterpret_cast<const unsigned char*>(memory), first, bit_size(type))
             : read_bits(type, memory + first / 8, 0);
}

inline void set_bits_at(ws_type type, std::byte* memory, uint64_t first, uint64_t bits) {
  if (bit_size(type) < 8)
    write_field(reinterpret_cast<unsigned char*>(memory), first, bit_size(type), bits);
  else
    write_bits(type, memory + first / 8, 0, bits);
}

/// The contents of a MacroTile, or of one wave's WaveTile or Variable. In the last two, each
/// element takes a whole strip.
struct Tile {
  std::vector<ws_scalar> values;
  std::vector<Taint> taints; ///< one for each strip
  uint64_t written = 0;      ///< when, by the clock that frames keep

  void grow(int64_t count) {
    const auto strips = static_cast<size_t>((count + strip_size - 1) / strip_size);
    if (strips > taints.size()) {
      values.resize(strips * strip_size);
      taints.resize(strips, {.undefined = all_lanes});
    }
  }
  Taint taint_at(int64_t index, Mask lanes) const {
    return taints[index / strip_size].moved(index % strip_size, lanes);
  }
  /// Takes the taint of one lane of `from`.
  void set_taint(int64_t index, const Taint& from, int lane) {
    const Mask place = bit(index % strip_size);
    Taint& taint = taints[index / strip_size];
    taint = from.moved(lane, place) | taint.only(~place);
  }
};

} // namespace wavesmith::interpreter
