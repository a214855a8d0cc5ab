// The clock that a device's power limit allows a call, when it is made again and again.
#pragma once

#include "model/parameters.hpp"
#include "model/trace.hpp"

#include <functional>

namespace emulator::model {

// What takes energy, summed over the device.
struct Activity {
  double matrix_cycles = 0;
  // Those on elements that no mask made zero, which takes next to no energy.
  double float_cycles = 0;
  double integer_cycles = 0;
  double vector_cycles = 0;
  double l2_bytes = 0;
  double missed_bytes = 0; // that leave or enter L2
  double memory_bytes = 0; // and get past the last cache too

  // Of `count` such workgroups, whose matrix operands are masked but for the share `fill`.
  void add(const Trace& trace, double count, double fill);
  Activity& operator+=(const Activity& other);
};

// Both are relative to the peak clock: a share of it, and a count of its periods.
struct Pace {
  double clock;
  double cycles;
};

// `cycles_at` gives the call's time at some clock. Its last call is at a clock near the result's.
Pace sustained_pace(const Activity& activity, const Parameters& parameters,
                    const std::function<double(double clock)>& cycles_at);

} // namespace emulator::model
