// How much work each workgroup of a launch has, from the outlines of their paths.
#pragma once

#include "model/tracer.hpp"

namespace emulator::model {

// One workgroup that was looked at, which stands for `count` in a row on its die.
struct Sampled {
  u64 position;
  double cost; // rough cycles, good only for comparing
  u64 count;
};

// The hardware deals workgroups to the dies in turn, whatever their lengths.
struct Survey {
  std::vector<std::vector<Sampled>> dies; // each in the order of the grid
  size_t wave;                            // whose path stands for its workgroup's
  u64 looked_at = 0;
};

// The i-th of a sequence of numbers below `count` that falls in step with no period of a grid.
u64 scattered(u64 i, u64 count);

// `slots` is how many workgroups a die holds at once.
Survey survey_grid(Tracer& tracer, u64 slots);

} // namespace emulator::model
