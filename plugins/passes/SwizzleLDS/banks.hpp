// Which lanes of an LDS access compete for banks.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::swizzle {

/// One instruction of one wave.
struct Sample {
  int64_t bytes; ///< that each lane moves
  int64_t banks;
  /// For each group of lanes that LDS serves in one cycle, their addresses in bytes.
  std::vector<std::vector<int64_t>> groups;

  bool operator==(const Sample&) const = default;
};

/// The first instruction of an access, at the width that it will get. The others of a tile differ
/// from it by constants, and so conflict alike.
Sample sample_of(Op access);

} // namespace wavesmith::swizzle
