// The choices that trade instructions for registers.
#pragma once

namespace amdgpu {

/// Which accumulator tiles live in the accumulator file, which only copies can read.
enum class Accumulators { none, all, first };

struct Strategy {
  Accumulators accumulators = Accumulators::none;
  /// Recomputes values and reloads arguments, rather than keep them.
  bool frugal = false;
};

} // namespace amdgpu
