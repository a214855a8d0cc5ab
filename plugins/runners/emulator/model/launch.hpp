// Scales what one compute unit does to a whole launch.
#pragma once

#include "model/round.hpp"
#include "model/study.hpp"

namespace emulator::model {

struct LaunchTiming {
  std::string symbol;
  u64 workgroups;
  u64 sampled;
  u32 waves; // of each workgroup
  Occupancy occupancy;
  u32 resident; // which a small grid keeps below the occupancy
  double rounds;
  Activity activity;
  double cycles = 0; // of the peak clock
  double tail = 0;   // the share of them that an even deal would save
  bool is_bound_by_bandwidth = false;
  Tally tally; // of the whole device, in cycles of the clock that it ran at
  std::optional<LoopTiming> loop;
  std::string timeline;
};

// `clock` is a share of the peak.
LaunchTiming time_launch(const Study& study, const Request& request, double clock);

} // namespace emulator::model
