// What a workgroup asks of each stream of traffic.
#pragma once

#include "model/trace.hpp"

namespace emulator::model {

// Between L1 and L2.
std::vector<double> stream_bytes(const Trace& trace, size_t streams);
// The lines that the instructions of some waves touch, one bit for each wave.
std::vector<double> stream_touches(const Trace& trace, u32 waves, size_t streams);

// Workgroups overlap as their waves of one number do, so a few waves can stand for all.
struct Proxy {
  Proxy(const Trace& trace, size_t streams, u32 line_bytes);

  u32 waves = 0;               // which between them touch every stream
  std::vector<double> breadth; // the workgroup's lines for each of theirs
};

} // namespace emulator::model
