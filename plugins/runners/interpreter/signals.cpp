// Signal and Wait.
#include "site.hpp"

namespace wavesmith::interpreter {

std::optional<SlotId> Site::slot_of(size_t buffer, const Formula& formula) const {
  const std::optional<int64_t> slot = uniform(formula, wave_lanes(), "the slot");
  const LdsBuffer& own = program.buffers[buffer];
  if (slot && *slot >= 0 && *slot < own.slots)
    return SlotId{rank, buffer, *slot};
  if (slot)
    report(finding::out_of_bounds, "it uses slot {} of %{}, which has {}", *slot,
           own.coordinate.name(), own.slots);
  return std::nullopt;
}

void Site::check(Race race, const char* verb, size_t buffer) const {
  if (race != nullptr)
    report(finding::lds_race, "it {} elements of %{} that {}", verb,
           program.buffers[buffer].coordinate.name(), race);
}

void execute(const Site& site, const Arrival& arrival) {
  std::optional<SlotId> signal = site.slot_of(arrival.signal, arrival.slot);
  for (size_t buffer = 0; arrival.loads && buffer < site.program.buffers.size(); ++buffer)
    site.lds().land(site.id().wave, buffer, std::nullopt);
  for (int rank = 0; signal && rank < site.cluster.size(); ++rank)
    if (signal->rank = rank; (arrival.everywhere || rank == site.rank) &&
                             !site.cluster.arrive(site.id(), *signal, arrival.bytes))
      site.report(finding::barrier, "the signal's phase has had all its arrivals");
}

bool try_to_pass(const Site& site, const Wait& wait) {
  const std::optional<SlotId> signal = site.slot_of(wait.signal, wait.slot);
  const std::optional<int64_t> parity = site.uniform(wait.parity, site.wave_lanes(), "the parity");
  if (!signal || !parity)
    return true;
  if (!site.cluster.has_ended(*signal, *parity))
    return false;
  site.cluster.acquire(site.id(), *signal);
  return true;
}

} // namespace wavesmith::interpreter
