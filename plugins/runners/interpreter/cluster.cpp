#include "cluster.hpp"

#include <algorithm>

namespace wavesmith::interpreter {
namespace {

constexpr size_t units = 3;
constexpr Race still_written = "may still be written; a Wait is missing";
constexpr Race still_read =
    "may still be read; a Wait or an Await is missing, or a Signal is early";

template <class Clock> void join(Clock& into, const Clock& other) {
  std::ranges::transform(into, other, into.begin(), [](auto a, auto b) { return std::max(a, b); });
}

template <class Clock> bool covers(const Clock& later, const Clock& earlier) {
  return std::ranges::equal(later, earlier, std::greater_equal());
}

} // namespace

Cluster::Cluster(const Program& program)
    : program_(program), size_(static_cast<int>(program.cluster)), memories_(size_, Lds(program)),
      first_slots_{0} {
  for (const LdsBuffer& buffer : program.buffers)
    first_slots_.push_back(first_slots_.back() + buffer.slots);
}

size_t Cluster::agent(WaveId who, Unit unit) const {
  return (who.rank * program_.waves + who.wave) * units + static_cast<size_t>(unit);
}

size_t Cluster::number_of(SlotId slot) const {
  return slot.rank * first_slots_.back() + first_slots_[slot.buffer] + slot.slot;
}

size_t Cluster::agent(SlotId signal) const {
  return size_ * program_.waves * units + number_of(signal);
}

void Cluster::forget() {
  std::ranges::for_each(memories_, &Lds::forget);
  const Clock start(agent(SlotId{size_}));
  slots_.assign(program_.has_roles ? number_of({size_}) : 0,
                {.reads = start, .writes = start, .arrived = start, .ended = start});
  clocks_.assign(size_ * program_.waves, start);
  from_peers_.assign(size_, start);
  open_.assign(start.size(), 1);
  for (size_t wave = 0; wave < clocks_.size(); ++wave)
    clocks_[wave][wave * units] = 1;
}

Race Cluster::read(WaveId who, Unit unit, SlotId slot) {
  if (!program_.has_roles)
    return nullptr;
  Slot& state = slots_[number_of(slot)];
  state.reads[agent(who, unit)] = open_batch(who, unit);
  return covers(clock_of(who), state.writes) ? nullptr : still_written;
}

Race Cluster::write(WaveId who, SlotId slot) {
  if (!program_.has_roles)
    return nullptr;
  Slot& state = slots_[number_of(slot)];
  state.writes[agent(who, Unit::wave)] = open_batch(who, Unit::wave);
  return covers(clock_of(who), state.reads) ? nullptr : still_read;
}

Race Cluster::copy_in(WaveId who, SlotId slot, size_t signal, int64_t bytes) {
  const SlotId own{slot.rank, signal, slot.slot};
  Slot& state = slots_[number_of(slot)];
  const uint32_t phase = slots_[number_of(own)].phase + 1;
  const uint32_t earlier = std::exchange(state.writes[agent(own)], phase);
  if (who.rank != slot.rank)
    from_peers_[slot.rank][agent(own)] = state.writes[agent(own)];
  slots_[number_of(own)].bytes -= bytes;
  settle(own);
  if (earlier < phase && clock_of(who)[agent(own)] < earlier)
    return still_written;
  return covers(clock_of(who), state.reads) ? nullptr : still_read;
}

void Cluster::close_batch(WaveId who, Unit unit) { ++open_[agent(who, unit)]; }

void Cluster::retire(WaveId who, Unit unit, int64_t pending) {
  uint32_t& done = clock_of(who)[agent(who, unit)];
  done = std::max<int64_t>(done, open_batch(who, unit) - 1 - pending);
}

bool Cluster::is_retired(WaveId who, Unit unit, uint32_t batch) const {
  return clock_of(who)[agent(who, unit)] >= batch;
}

bool Cluster::arrive(WaveId who, SlotId signal, int64_t bytes) {
  Slot& state = slots_[number_of(signal)];
  const bool has_room = state.arrivals++ < program_.buffers[signal.buffer].arrivals;
  state.bytes += bytes;
  join(state.arrived, clock_of(who));
  const size_t own = agent(who, Unit::wave);
  if (who.rank != signal.rank)
    from_peers_[signal.rank][own] = open_[own];
  clock_of(who)[own] = ++open_[own];
  settle(signal);
  return has_room;
}

void Cluster::settle(SlotId signal) {
  Slot& state = slots_[number_of(signal)];
  if (state.arrivals < program_.buffers[signal.buffer].arrivals || state.bytes != 0)
    return;
  state.arrivals = 0;
  state.ended = state.arrived;
  state.ended[agent(signal)] = ++state.phase;
}

bool Cluster::has_ended(SlotId signal, int64_t parity) const {
  return slots_[number_of(signal)].phase % 2 != parity;
}

void Cluster::acquire(WaveId who, SlotId signal) {
  join(clock_of(who), slots_[number_of(signal)].ended);
}

bool Cluster::may_end(int rank) const {
  Clock all = clock_of({rank, 0});
  for (int wave = 1; wave < program_.waves; ++wave)
    join(all, clock_of({rank, wave}));
  return covers(all, from_peers_[rank]);
}

} // namespace wavesmith::interpreter
