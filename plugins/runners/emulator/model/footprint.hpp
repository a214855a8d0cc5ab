// What one instruction asks of LDS and of memory. A wave that has a footprint notes its accesses
// there and does not make them: its loads give zero.
#pragma once

#include "checks/bank_conflicts.hpp"
#include "isa/addressing.hpp"

namespace emulator::model {

struct Demand {
  u16 lds_cycles = 0; // with the conflicts
  u16 conflict_cycles = 0;
  u16 lines = 0;
  u16 sectors = 0;
  u8 lane_bytes = 0;
  u8 unaligned = 0; // how many of its LDS accesses are
  bool scratch = false;
};

struct Footprint {
  u32 line_bytes;
  u32 sector_bytes;
  Demand demand;
  u64 address = 0; // of the first lane that reaches global memory

  void add_lds(const Banking& banks, const Row& addresses, LaneMask lanes, u32 bytes);
  // Leaves in `to` only the lanes whose data can steer a wave: scratch, arguments and constants.
  void add_memory(Destinations& to, u32 bytes);
};

} // namespace emulator::model
