// Data on its way between registers and some memory.
#pragma once

#include "common.hpp"

#include <algorithm>
#include <cstring>

namespace emulator {

using Chunk = std::array<u32, 4>; // the most that one lane moves

struct Payload {
  PerLane<Chunk> values{};
  PerLane<Chunk> shadows{};
  LaneMask undefined = 0; // the lanes whose shadow is not all zero
};

// Calls `body` with the access size as a constant, so that copies become single moves.
template <class Body> void with_size(u32 bytes, const Body& body) {
  switch (bytes) {
  case 1: return body(std::integral_constant<u32, 1>{});
  case 2: return body(std::integral_constant<u32, 2>{});
  case 4: return body(std::integral_constant<u32, 4>{});
  case 8: return body(std::integral_constant<u32, 8>{});
  case 12: return body(std::integral_constant<u32, 12>{});
  default: return body(std::integral_constant<u32, 16>{});
  }
}

// Memory that carries uninitialised bits along instead of reporting them: LDS and scratch.
class ShadowedMemory {
public:
  void reset(size_t bytes) {
    values_.assign(bytes, 0xff);
    shadows_.assign(bytes, 0xff);
  }

  size_t size() const { return values_.size(); }
  u8 byte(u32 address) const { return values_[address]; }

  void load(const Row& addresses, LaneMask lanes, u32 bytes, Payload& payload) const {
    with_size(bytes, [&](auto size) {
      LaneMask undefined = 0;
      for (const u32 lane : Lanes(lanes)) {
        std::array<u64, 2> shadow{};
        std::memcpy(&payload.values[lane], &values_[addresses[lane]], size);
        std::memcpy(&shadow, &shadows_[addresses[lane]], size);
        if ((shadow[0] | shadow[1]) != 0) {
          payload.shadows[lane] = std::bit_cast<Chunk>(shadow);
          undefined |= LaneMask{1} << lane;
        }
      }
      payload.undefined |= undefined;
    });
  }

  void store(const Row& addresses, LaneMask lanes, u32 bytes, const Payload& payload) {
    with_size(bytes, [&](auto size) {
      for (const u32 lane : Lanes(lanes)) {
        std::memcpy(&values_[addresses[lane]], &payload.values[lane], size);
        std::memcpy(&shadows_[addresses[lane]], &payload.shadows[lane], size);
      }
    });
  }

private:
  std::vector<u8> values_;
  std::vector<u8> shadows_;
};

} // namespace emulator
