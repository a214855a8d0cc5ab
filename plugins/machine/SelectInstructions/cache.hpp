// Values that have been computed, and that every path to the present place has computed.
#pragma once

#include <wavesmith/draft/amdgpu/program.hpp>

#include <optional>

namespace amdgpu {

/// A 64-bit value, whose halves need not be neighbours or of one kind.
struct Wide {
  Operand low;
  Operand high;

  bool is_scalar() const { return low.is_scalar() && high.is_scalar(); }
  bool is_constant() const { return low.is_constant() && high.is_constant(); }
  /// Of a constant.
  uint64_t bits() const {
    return uint64_t{static_cast<uint32_t>(high.value)} << 32 | static_cast<uint32_t>(low.value);
  }
};

constexpr Wide wide_constant(uint64_t bits) {
  return {constant(static_cast<int64_t>(bits)), constant(static_cast<int64_t>(bits >> 32))};
}
inline Wide halves(Operand pair) { return {pair.slice(0), pair.slice(1)}; }

/// What was made of one or two expressions, given by their ids.
struct Key {
  enum Form : uint8_t {
    literal,
    word,
    in_vector,
    snapshot,
    wide,
    mask,
    nonzero,
    quotient,
    address,
    descriptor,
    other_lane ///< its second is the flip
  };

  Form form;
  uint64_t first;      ///< for a literal, its bits
  uint64_t second = 0; ///< and its register file
  auto operator<=>(const Key&) const = default;
};

/// Reusing a value keeps its register alive, and nothing spills. So the cache holds only so many
/// registers of each file, and drops the value that was used longest ago.
class ValueCache {
public:
  ValueCache(int scalars, int vectors) : scalars_(scalars), vectors_(vectors) {}

  std::optional<Wide> find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end())
      return std::nullopt;
    found->last_use = ++clock_;
    return found->value;
  }

  void insert(const Key& key, Wide value) {
    entries_.push_back({key, value, depth_, ++clock_});
    const bool scalar = value.is_scalar();
    while (registers_held(scalar) > (scalar ? scalars_ : vectors_))
      entries_.erase(std::ranges::min_element(entries_, {}, [&](const Entry& entry) {
        return std::pair(entry.value.is_scalar() != scalar, entry.last_use);
      }));
  }

  template <class Predicate> void forget_if(const Predicate& is_stale) {
    std::erase_if(entries_, [&](const Entry& entry) { return is_stale(entry.key); });
  }

  /// Runs `emit` for code that may be skipped, so that what it computes is forgotten after it.
  template <class Emit> void in_branch(const Emit& emit) {
    ++depth_;
    emit();
    std::erase_if(entries_, [&](const Entry& entry) { return entry.depth == depth_; });
    --depth_;
  }

  /// The same for a loop, which should not be crowded by values that it does not use.
  template <class Emit> void in_loop(const Emit& emit) {
    const int start = clock_;
    in_branch(emit);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.last_use <= start; });
  }

private:
  struct Entry {
    Key key;
    Wide value;
    int depth;
    int last_use;
  };

  int registers_held(bool scalar) const {
    int held = 0;
    for (const Entry& entry : entries_)
      if (entry.value.is_scalar() == scalar)
        held += entry.value.low.count + (entry.value.high.is_constant() ? 0 : 1);
    return held;
  }

  std::vector<Entry> entries_;
  int scalars_;
  int vectors_;
  int depth_ = 0;
  int clock_ = 0;
};

} // namespace amdgpu
