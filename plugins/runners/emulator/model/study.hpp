// All that the model learns of a launch before it knows the clock.
#pragma once

#include "model/caches.hpp"
#include "model/power.hpp"
#include "model/survey.hpp"

namespace emulator::model {

struct Occupancy {
  u32 workgroups; // that fit on a compute unit
  const char* limit;
};

Occupancy occupancy_of(const Dispatch& dispatch, const Parameters& parameters);

// A workgroup that is followed in full. The others lie between two of these, by their costs.
struct Specimen {
  double cost;
  Trace trace;
};

// Where the bytes of a stream go.
struct Traffic {
  double bytes = 0; // between L1 and L2, in the whole launch
  double fill = 1;  // those over what the specimens would make them
  Misses l2;
  double far_share = 0; // of those that miss, the share that the last cache does not serve
};

struct Study {
  // The grid must not be empty.
  Study(const Dispatch& dispatch, const Request& request);

  // How much of each specimen a workgroup is.
  std::array<double, 3> blend(double cost) const;
  const Specimen& typical() const { return specimens[typical_index]; }
  u32 resident() const;

  std::string symbol;
  u64 workgroups;
  u32 waves; // of each
  Occupancy occupancy;
  u64 units_on_die;
  u64 slots; // the workgroups that a die runs at once
  Survey survey;
  std::vector<Specimen> specimens; // by cost
  size_t typical_index = 0;
  std::vector<Traffic> streams;
  Activity activity;
  u64 code_bytes = 0; // that a typical workgroup runs

private:
  void choose_specimens(Tracer& tracer);
  void measure_fill(Tracer& tracer, const Proxy& proxy);
  void count_activity();
  void count_misses(const Request& request);
};

} // namespace emulator::model
