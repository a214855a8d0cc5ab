#include "isa/spaces.hpp"

#include "machine/wave.hpp"

#include <atomic>
#include <mutex>

namespace emulator {
namespace {

bool is_one_address(const Addresses& addresses, LaneMask lanes) {
  for (const u32 lane : Lanes(lanes))
    if (addresses[lane] != addresses[*Lanes(lanes)])
      return false;
  return true;
}

// Calls `visit(lane, host memory)` for each lane that is in bounds, and records the access.
// `stored` is the data of a store. Returns the other lanes.
template <class Visit>
LaneMask visit_global(Wave& wave, const Addresses& addresses, LaneMask lanes, u32 bytes,
                      Access access, const Payload* stored, const Visit& visit) {
  const GlobalMemory& memory = wave.group.dispatch.memory;
  const bool writes = access != Access::read;
  const bool alone = is_one_address(addresses, lanes);
  const Region* region = nullptr;
  LaneMask unreached = lanes;
  for (const u32 lane : Lanes(lanes)) {
    const u64 address = addresses[lane];
    if (writes || region == nullptr || !region->holds(address, bytes))
      region = memory.find(address, bytes, writes);
    if (region == nullptr) {
      if (!wave.reported(Kind::out_of_bounds))
        wave.report(Kind::out_of_bounds, "{}{} {} bytes at {}",
                    wave.current->unit == Unit::scalar_memory ? "" : fmt::format("lane {} ", lane),
                    writes ? "writes" : "reads", bytes, memory.describe(address, bytes));
      continue;
    }
    if (region->data == nullptr)
      continue;
    unreached &= ~(LaneMask{1} << lane);
    visit(lane, region->at(address));
    if (region->changes)
      wave.group.accesses.add(wave, access, address, bytes,
                              stored != nullptr ? &stored->values[lane] : nullptr, alone);
    if (region->tensor >= 0) {
      Traffic& traffic = wave.group.counts.traffic[region->tensor];
      traffic.read_bytes += access != Access::write ? bytes : 0;
      traffic.written_bytes += writes ? bytes : 0;
    }
  }
  wave.group.accesses.close(wave);
  return unreached;
}

// A faulty kernel's workgroups race, but their threads must not. So both sides of a copy go by
// words or bytes that are atomic, at the price of a plain move.
template <class Unit> void copy_units(u8* to, u8* from, u32 bytes) {
  for (u32 at = 0; at < bytes; at += sizeof(Unit))
    std::atomic_ref(*reinterpret_cast<Unit*>(to + at))
        .store(std::atomic_ref(*reinterpret_cast<Unit*>(from + at)).load(std::memory_order_relaxed),
               std::memory_order_relaxed);
}

void copy_shared(void* to, const void* from, u32 bytes) {
  const auto bits = reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from) | bytes;
  u8* source = static_cast<u8*>(const_cast<void*>(from));
  if (bits % 4 == 0)
    copy_units<u32>(static_cast<u8*>(to), source, bytes);
  else
    copy_units<u8>(static_cast<u8*>(to), source, bytes);
}

// The timing model does not know what memory holds where it has no contents.
void spoil_unknown(const Wave& wave, LaneMask unreached, Payload& payload) {
  for (const u32 lane : Lanes(wave.group.is_checked ? 0 : unreached)) {
    payload.shadows[lane].fill(~0U);
    payload.undefined |= LaneMask{1} << lane;
  }
}

bool is_replay(const Wave& wave) { return wave.group.accesses.replayed != nullptr; }

// A byte whose value depends on timing is as good as uninitialised.
void spoil_unsettled(const Wave& wave, const Addresses& addresses, LaneMask lanes, u32 bytes,
                     Payload& payload) {
  const bool alone = is_one_address(addresses, lanes);
  for (const u32 lane : Lanes(lanes))
    for (const u32 i : Lanes(wave.group.accesses.unsettled(wave, addresses[lane], bytes, alone))) {
      payload.shadows[lane][i / 4] |= 0xffU << i % 4 * 8;
      payload.undefined |= LaneMask{1} << lane;
    }
}

void check_stored_data(Wave& wave, const Addresses& addresses, LaneMask lanes, u32 bytes,
                       const Payload& payload) {
  wave.took_part |= lanes != 0;
  if ((payload.undefined & lanes) == 0 || wave.reported(Kind::uninitialised))
    return;
  const u32 lane = *Lanes(payload.undefined & lanes);
  wave.report(Kind::uninitialised, "lane {} stores an uninitialised value to {}", lane,
              wave.group.dispatch.memory.describe(addresses[lane], bytes));
}

LaneMask lanes_within(const Wave& wave, const Row& addresses, LaneMask lanes, u32 bytes, u64 size,
                      std::string_view space) {
  u32 highest = 0;
  for (const u32 address : addresses)
    highest = std::max(highest, address);
  if (u64{highest} + bytes <= size)
    return lanes;
  for (const u32 lane : Lanes(lanes))
    if (u64{addresses[lane]} + bytes > size) {
      wave.report(Kind::out_of_bounds, "lane {} accesses {} bytes at byte {} of {}, which has {}",
                  lane, bytes, addresses[lane], space, size);
      lanes &= ~(LaneMask{1} << lane);
    }
  return lanes;
}

// Returns the lanes that go ahead.
LaneMask check_lds(Wave& wave, const Row& addresses, LaneMask lanes, u32 bytes, Access access,
                   LdsPattern pattern, const Payload* written) {
  Workgroup& group = wave.group;
  lanes = lanes_within(wave, addresses, lanes, bytes, group.lds.size(), "LDS");
  if (lanes == 0 || !group.is_checked)
    return lanes;
  wave.took_part = true;
  group.races.access(wave, access, addresses, lanes, bytes, written);
  if (!wave.current->traits.to_lds)
    group.counts.lds_conflict_cycles +=
        conflict_cycles(banking(wave.processor(), pattern, bytes), addresses, lanes, bytes);
  return lanes;
}

LaneMask place_in_scratch(const Wave& wave, Row& offsets, LaneMask lanes, u32 bytes) {
  const u64 size = wave.group.dispatch.scratch_bytes;
  lanes = lanes_within(wave, offsets, lanes, bytes, size, "its scratch");
  for (u32 lane = 0; lane < max_lanes; ++lane)
    offsets[lane] += lane * size;
  return lanes;
}

u64 updated(const Atomic& atomic, const AtomicData& given, const Payload& old, u32 lane) {
  return atomic.apply(wide(old.values[lane]), wide(given.data.values[lane]),
                      wide(given.compared.values[lane]), 8 * atomic.bytes);
}

} // namespace

void load_global(Wave& wave, const Addresses& addresses, LaneMask lanes, u32 bytes,
                 Payload& payload) {
  if (is_replay(wave))
    spoil_unsettled(wave, addresses, lanes, bytes, payload);
  with_size(bytes, [&](auto size) {
    const LaneMask unreached = visit_global(
        wave, addresses, lanes, size, Access::read, nullptr,
        [&](u32 lane, const u8* data) { copy_shared(&payload.values[lane], data, size); });
    spoil_unknown(wave, unreached, payload);
  });
}

void store_global(Wave& wave, const Addresses& addresses, LaneMask lanes, u32 bytes,
                  const Payload& payload) {
  check_stored_data(wave, addresses, lanes, bytes, payload);
  visit_global(wave, addresses, lanes, bytes, Access::write, &payload, [&](u32 lane, u8* data) {
    if (!is_replay(wave))
      copy_shared(data, &payload.values[lane], bytes);
  });
}

void update_global(Wave& wave, const Addresses& addresses, LaneMask lanes, const Atomic& atomic,
                   const AtomicData& given, Payload& old) {
  check_stored_data(wave, addresses, lanes, atomic.bytes, given.data);
  check_stored_data(wave, addresses, lanes, atomic.bytes, given.compared);
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const LaneMask unreached = visit_global(wave, addresses, lanes, atomic.bytes, Access::atomic,
                                          nullptr, [&](u32 lane, u8* data) {
                                            copy_shared(&old.values[lane], data, atomic.bytes);
                                            const u64 result = updated(atomic, given, old, lane);
                                            if (!is_replay(wave))
                                              copy_shared(data, &result, atomic.bytes);
                                          });
  spoil_unknown(wave, unreached, old);
}

void load_lds(Wave& wave, const Row& addresses, LaneMask lanes, u32 bytes, LdsPattern pattern,
              Payload& payload) {
  lanes = check_lds(wave, addresses, lanes, bytes, Access::read, pattern, nullptr);
  wave.group.lds.load(addresses, lanes, bytes, payload);
}

void store_lds(Wave& wave, const Row& addresses, LaneMask lanes, u32 bytes,
               const Payload& payload) {
  lanes = check_lds(wave, addresses, lanes, bytes, Access::write, LdsPattern::other, &payload);
  wave.group.lds.store(addresses, lanes, bytes, payload);
}

void update_lds(Wave& wave, const Row& addresses, LaneMask lanes, const Atomic& atomic,
                const AtomicData& given, Payload& old) {
  lanes =
      check_lds(wave, addresses, lanes, atomic.bytes, Access::atomic, LdsPattern::other, nullptr);
  Payload result;
  for (const u32 lane : Lanes(lanes)) {
    const LaneMask one = LaneMask{1} << lane;
    wave.group.lds.load(addresses, one, atomic.bytes, old);
    result.values[lane] = chunk_of(updated(atomic, given, old, lane));
    const LaneMask undefined =
        given.data.undefined | given.compared.undefined | (atomic.replaces ? 0 : old.undefined);
    result.shadows[lane] = chunk_of(bit(undefined, lane) ? ~u64{0} : 0);
    wave.group.lds.store(addresses, one, atomic.bytes, result);
  }
}

void load_scratch(Wave& wave, Row offsets, LaneMask lanes, u32 bytes, Payload& payload) {
  lanes = place_in_scratch(wave, offsets, lanes, bytes);
  wave.scratch.load(offsets, lanes, bytes, payload);
}

void store_scratch(Wave& wave, Row offsets, LaneMask lanes, u32 bytes, const Payload& payload) {
  lanes = place_in_scratch(wave, offsets, lanes, bytes);
  wave.scratch.store(offsets, lanes, bytes, payload);
}

} // namespace emulator
