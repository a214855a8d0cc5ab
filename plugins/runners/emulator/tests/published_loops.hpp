// Main loops of a 256x256x64 f16 tile, written after the descriptions of four kernels whose cycles
// were measured on hardware (ROCm/gfx950-gluon-tutorials). They have no prologue and no epilogue.
#pragma once

#include "harness.hpp"

namespace harness {

struct PublishedLoop {
  Assembly assembly;
  Launch launch;
  u32 steps; // of k, in one iteration
  u32 tiles; // of the measured product: 4096x4864x4160 on gfx942, 4096x4096x8192 on gfx950
};

// One wave on each SIMD, whose memory instructions lie between its MFMAs.
PublishedLoop four_wave_loop(const std::string& target, bool lds_writes = true);
// Two waves on each SIMD, which take turns at memory and at the matrix unit.
PublishedLoop eight_wave_loop(const std::string& target);

} // namespace harness
