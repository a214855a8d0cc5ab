// The choices that trade instructions for registers.
#pragma once

namespace amdgpu {

/// Which accumulator tiles live in the accumulator file, which only copies can read.
enum class Accumulators { none, all, first };

/// How sparing to be with a register file. Each level includes the one before.
enum class Thrift {
  none,
  temporaries, ///< few values are kept for reuse, and few narrow loads are in flight
  /// This one costs instructions in main loops: every tile is packed, arguments are loaded where
  /// they are used, and no constant is kept across a loop.
  utmost,
};

struct Strategy {
  Accumulators accumulators = Accumulators::none;
  /// Tiles that no vector instruction touches take what the accumulators leave of their file.
  bool fills_accumulator_file = false;
  Thrift vectors = Thrift::none;
  Thrift scalars = Thrift::none;
};

} // namespace amdgpu
