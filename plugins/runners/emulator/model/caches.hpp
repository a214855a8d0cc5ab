// What L1 and each die's L2 keep. Both drop the line that was used longest ago.
#pragma once

#include "model/streams.hpp"
#include "model/tracer.hpp"

namespace emulator::model {

// Takes the loads that hit in L1 out of the steps' bytes. `resident` workgroups share it.
void pass_through_l1(Trace& trace, const Parameters& parameters, u32 resident);

// The shares of a stream's bytes to or from L2 that go further.
struct Misses {
  double missed = 0;
  double awaited = 0; // with those that find their line still on its way
};

// For each stream. `typical` is a whole trace that has passed through L1, and `slots` the number of
// workgroups that a die holds at once.
std::vector<Misses> pass_through_l2(Tracer& tracer, const Trace& typical, const Proxy& proxy,
                                    u64 slots);

} // namespace emulator::model
