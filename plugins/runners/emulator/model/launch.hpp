// Scales what one compute unit does to a whole launch. See docs/model.md.
#pragma once

#include "model/tally.hpp"
#include "model/trace.hpp"

namespace emulator::model {

// The memory of one tensor.
struct TensorRange {
  Extent extent;
  double bytes; // without the gaps between its rows
};

struct Occupancy {
  u32 workgroups; // that fit on a compute unit
  const char* limit;
};

// The main loop in its steady state.
struct LoopTiming {
  u64 offset;
  u64 iterations;
  double cycles; // in which each resident workgroup does one iteration
  Tally tally;
  std::array<double, class_names.size()> executed{}; // by one wave in one iteration
  double conflict_cycles = 0;                        // by one workgroup in one iteration
  std::array<double, 3> phases{};   // the first workgroup's cycles before, in and after the loop
  std::vector<std::string> listing; // one iteration of the wave that does most
};

struct LaunchTiming {
  std::string symbol;
  u64 workgroups;
  u32 waves; // of each
  Occupancy occupancy;
  u32 resident = 0; // which a small grid keeps below the occupancy
  double rounds = 0;
  double compute_cycles = 0;
  double memory_bytes = 0;
  double memory_cycles = 0;
  Tally tally; // of the whole device
  std::optional<LoopTiming> loop;
  std::string timeline;

  double cycles() const { return std::max(compute_cycles, memory_cycles); }
};

struct Request {
  const Parameters& parameters;
  std::vector<TensorRange> tensors;
  u64 instruction_limit;
  bool timeline;
};

Occupancy occupancy_of(const Dispatch& dispatch, const Parameters& parameters);

// The grid must not be empty.
LaunchTiming time_launch(const Dispatch& dispatch, const Request& request);

} // namespace emulator::model
