// What an output may hold after a right kernel has run.
#pragma once

#include "host/reference/term.hpp"

#include <span>

namespace wavesmith::host {

enum class Written : uint8_t { Never, Perhaps, Surely };

/// A write that meets an earlier one.
struct Rival {
  int64_t position;
  double value;
  double error;
};

/// Elements go by their position in row-major order.
struct Expected {
  Array array;                  ///< the first value that each gets
  std::vector<Written> written; ///< empty if each is written just once
  std::vector<Rival> rivals;    ///< in order of position

  Written state(int64_t position) const {
    return written.empty() ? Written::Surely : written[position];
  }
  std::span<const Rival> rivals_at(int64_t position) const {
    return std::ranges::equal_range(rivals, position, {}, &Rival::position);
  }
};

} // namespace wavesmith::host
