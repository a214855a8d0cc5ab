// Random numbers that do not depend on how work is split.
#pragma once

#include <cstdint>

namespace wavesmith::host {

/// SplitMix64, which can jump to any position.
class Stream {
public:
  Stream(uint64_t seed, uint64_t owner) : key_(mix(mix(seed) + owner)) {}

  /// Another one, which has nothing in common with this.
  Stream fork(uint64_t owner) const { return {key_, owner}; }

  /// In [0, 1).
  double at(uint64_t position) const {
    const uint64_t bits = mix(key_ + position * 0x9e3779b97f4a7c15);
    return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53;
  }

private:
  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  uint64_t key_;
};

} // namespace wavesmith::host
