// The choices that trade instructions for registers.
#pragma once

namespace amdgpu {

/// Which accumulator tiles live in the accumulator file, which only copies can read.
enum class Accumulators { none, all, first };

/// How sparing to be with vector registers. Each level includes the one before.
enum class Thrift {
  none,
  temporaries, ///< few narrow loads in flight, and few values kept for reuse
  tiles,       ///< every tile is packed, and no constant is kept across a loop
};

struct Strategy {
  Accumulators accumulators = Accumulators::none;
  Thrift vectors = Thrift::none;
  /// Recomputes scalar values and reloads arguments, rather than keep them.
  bool few_scalars = false;
};

} // namespace amdgpu
