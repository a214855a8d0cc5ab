// The machine as the timing model sees it: the [model] table of the target file, which gives the
// source of each figure. Times are in cycles of the peak clock.
#pragma once

#include "common.hpp"

#include <wavesmith/value.hpp>

namespace emulator::model {

constexpr u32 simd_count = 4;
// A compute unit serves its SIMDs in turn, so each issues once in this many cycles.
constexpr u32 slot_cycles = simd_count;

struct Parameters {
  u32 compute_units;
  u32 registers_per_simd;
  u32 lds_bytes;
  u32 dies;

  u32 clock_mhz;
  u32 waves_per_simd;
  u32 lds_granule_bytes;
  u32 launch_gap;

  u32 taken_branch;
  u32 barrier;
  u32 transcendental;
  u32 valu_f64;
  u32 integer_multiply;
  u32 matrix_blocks_valu;
  bool f32_matrix_overlaps_valu;
  bool packed_f32_overlaps_matrix;

  u32 scalar_latency;
  u32 lds_latency;
  u32 lds_queue;
  u32 lds_unaligned;
  u32 lds_write_per_dword;
  u32 lds_write_after_matrix;

  u32 line_bytes;
  u32 sector_bytes;
  u32 l1_bytes_per_cycle;
  u32 l1_narrow;
  u32 l1_wide;
  u32 memory_queue;
  u32 bytes_in_flight;
  u32 l1_latency;
  u32 l2_latency;
  u32 memory_latency;
  u32 l2_gb_per_second;
  u32 memory_gb_per_second;

  // A target file may leave these out, and then has a machine without what they describe.
  u32 packed_f32_after_matrix = 0;
  u32 code_fetch = 0;
  u32 l1_bytes = 0;
  u32 l2_bytes = ~0U; // of each die
  u32 l2_write_percent = 100;
  u32 last_cache_bytes = 0;
  u32 last_cache_latency = 0;
  u32 last_cache_gb_per_second = 0;
  u32 write_gb_per_second = 0;
  u32 miss_overhead = 0;
  u32 late_hit_percent = 100;
  u32 write_run_bytes = 0;
  u32 write_overlap_percent = 0;

  u32 power_watts = 0;
  u32 idle_watts = 0;
  u32 matrix_picojoules = 0;
  u32 integer_matrix_picojoules = 0;
  u32 vector_picojoules = 0;
  u32 l2_picojoules = 0;
  u32 miss_picojoules = 0;
  u32 memory_picojoules = 0;

  double bytes_per_cycle(u32 gb_per_second) const { return 1e3 * gb_per_second / clock_mhz; }
};

// Throws Refusal if a figure is missing or out of range.
Parameters read_parameters(wavesmith::Value target);

} // namespace emulator::model
