// Checked access to the three address spaces. A lane that is out of bounds is reported; it then
// loads zero and stores nothing.
#pragma once

#include "checks/bank_conflicts.hpp"
#include "isa/transfer.hpp"

namespace emulator {

struct Wave;

using Addresses = PerLane<u64>;

// The values that an atomic operation takes from each lane.
struct AtomicData {
  Payload data;
  Payload compared;
};

void load_global(Wave& wave, const Addresses& addresses, LaneMask lanes, u32 bytes,
                 Payload& payload);
void store_global(Wave& wave, const Addresses& addresses, LaneMask lanes, u32 bytes,
                  const Payload& payload);
void update_global(Wave& wave, const Addresses& addresses, LaneMask lanes, const Atomic& atomic,
                   const AtomicData& given, Payload& old);

void load_lds(Wave& wave, const Row& addresses, LaneMask lanes, u32 bytes, LdsPattern pattern,
              Payload& payload);
void store_lds(Wave& wave, const Row& addresses, LaneMask lanes, u32 bytes, const Payload& payload);
void update_lds(Wave& wave, const Row& addresses, LaneMask lanes, const Atomic& atomic,
                const AtomicData& given, Payload& old);

// Offsets count from the start of each lane's own scratch.
void load_scratch(Wave& wave, Row offsets, LaneMask lanes, u32 bytes, Payload& payload);
void store_scratch(Wave& wave, Row offsets, LaneMask lanes, u32 bytes, const Payload& payload);

} // namespace emulator
