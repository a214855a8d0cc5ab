#include "model/footprint.hpp"

#include "machine/global_memory.hpp"

#include <algorithm>

namespace emulator::model {
namespace {

// How many aligned blocks of `unit` bytes the accesses at these ascending addresses touch.
u32 blocks_touched(std::span<const u64> addresses, u32 bytes, u32 unit) {
  const int shift = std::countr_zero(unit);
  u32 count = 0;
  u64 next = 0;
  for (const u64 address : addresses) {
    const u64 end = ((address + bytes - 1) >> shift) + 1;
    count += end - std::min(std::max(next, address >> shift), end);
    next = end;
  }
  return count;
}

} // namespace

void Footprint::add_lds(const Banking& banks, const Row& addresses, LaneMask lanes, u32 bytes) {
  const u32 conflicts = conflict_cycles(banks, addresses, lanes, bytes);
  demand.lds_cycles += banks.groups.size() + conflicts;
  demand.conflict_cycles += conflicts;
  u32 bits = 0;
  for (const u32 lane : Lanes(lanes))
    bits |= addresses[lane];
  demand.unaligned += u8(bits % std::bit_ceil(bytes) != 0);
}

void Footprint::add_memory(Destinations& to, u32 bytes) {
  demand.lane_bytes = bytes;
  if (to.scratch != 0) { // the hardware interleaves the lanes, so scratch is always contiguous
    const u32 total = lane_count * round_up(bytes, 4);
    demand.scratch = true;
    demand.lines = round_up(total, line_bytes) / line_bytes;
    demand.sectors = round_up(total, sector_bytes) / sector_bytes;
  }
  const LaneMask lanes = to.global | to.clipped;
  if (lanes == 0)
    return;
  Addresses sorted;
  size_t count = 0;
  for (const u32 lane : Lanes(lanes))
    sorted[count++] = to.addresses[lane];
  const std::span used(sorted.data(), count);
  address = used.front();
  if (!std::ranges::is_sorted(used))
    std::ranges::sort(used);
  demand.lines += blocks_touched(used, bytes, line_bytes);
  demand.sectors += blocks_touched(used, bytes, sector_bytes);
  if (address < image_base)
    to.global = to.clipped = 0;
}

} // namespace emulator::model
