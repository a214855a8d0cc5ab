#include "search.hpp"

#include <bit>

namespace wavesmith::swizzle {

namespace {

constexpr int64_t restarts = 24;

/// A fixed stand-in for a random number: one window into a Fibonacci hash of `seed`.
int64_t scattered_byte(uint64_t seed, size_t index) {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return static_cast<int64_t>(((seed * golden_ratio) << (4 * index % 64)) >> 56);
}

class Search {
public:
  Search(const Shape& shape, const std::vector<Sample>& samples)
      : shape_(shape), samples_(samples) {}

  Found run() const {
    const size_t bits = std::bit_width(static_cast<uint64_t>(shape_.rows - 1));
    Found best = descend(Masks(bits));
    // A descent can end in a hollow, so it starts again from scattered masks.
    for (uint64_t start = 1; start <= restarts && best.conflicts > 0; ++start) {
      Masks masks(bits);
      for (size_t bit = 0; bit < bits; ++bit)
        masks[bit] = scattered_byte(start, bit) % shape_.period;
      if (const Found found = descend(masks); found.conflicts < best.conflicts)
        best = found;
    }
    return best;
  }

private:
  /// Changes one mask at a time while that helps, and takes the smallest that does as well.
  Found descend(Masks masks) const {
    int64_t least = conflicts(masks);
    for (Masks before; before != masks;) {
      before = masks;
      for (int64_t& mask : masks) {
        int64_t chosen = mask;
        for (mask = 0; mask < (least > 0 ? shape_.period : chosen); ++mask)
          if (const int64_t count = conflicts(masks, least);
              std::pair(count, mask) < std::pair(least, chosen)) {
            least = count;
            chosen = mask;
          }
        mask = chosen;
      }
    }
    return {masks, least};
  }

  /// It stops counting once there are more than `enough`.
  int64_t conflicts(const Masks& masks, int64_t enough = INT64_MAX) const {
    int64_t pairs = 0;
    std::vector<int64_t> users;
    for (const Sample& sample : samples_)
      for (const std::vector<int64_t>& group : sample.groups) {
        users.assign(std::max<int64_t>(sample.banks * 4 / sample.bytes, 1), 0);
        for (const int64_t address : group)
          pairs += users[swizzled(address, masks) / sample.bytes % std::ssize(users)]++;
        if (pairs > enough)
          return pairs;
      }
    return pairs;
  }

  int64_t swizzled(int64_t address, const Masks& masks) const {
    const int64_t row = address / shape_.row_bytes;
    int64_t flip = 0;
    for (size_t bit = 0; bit < masks.size(); ++bit)
      flip ^= (row >> bit & 1) * masks[bit];
    const int64_t vector = (address - row * shape_.row_bytes) / shape_.vector_bytes;
    return address + ((vector ^ flip) - vector) * shape_.vector_bytes;
  }

  const Shape& shape_;
  const std::vector<Sample>& samples_;
};

} // namespace

Found search(const Shape& shape, const std::vector<Sample>& samples) {
  return Search(shape, samples).run();
}

} // namespace wavesmith::swizzle
