// Follows copies of one workgroup through a compute unit, issue slot by issue slot.
#pragma once

#include "model/pipes.hpp"
#include "model/tally.hpp"

#include <map>

namespace emulator::model {

struct Load {
  u32 resident;   // workgroups at once
  u32 workgroups; // in all; the next starts when one ends
  const Supply& supply;
};

// The state of the counts at some moment.
struct Reading {
  Tally tally;
  u64 issued = 0;
};

// One instruction of one wave.
struct Event {
  const Step* step;
  u32 workgroup;
  u32 wave;
  Cycle reached;
  Cycle issued = -1;
  Cycle done = 0;             // of a memory access
  Stall stall = Stall::issue; // the longest that it met
  Cycle longest = 0;
  Cycle idle = 0; // cycles that the matrix unit lost to it
};

struct Outcome {
  std::map<size_t, Reading> marks; // when the first workgroup's leader issued these steps
  std::vector<Tally> ends;         // when each workgroup ended, in order of time
  Tally first_end;                 // when the first workgroup did
  std::vector<Event> events;       // of the leader's SIMD, if asked for
};

// `marks` are positions in the leader's trace.
Outcome simulate(const Parameters& parameters, const Trace& trace, const Load& load,
                 const std::vector<size_t>& marks, bool keep_events);

} // namespace emulator::model
