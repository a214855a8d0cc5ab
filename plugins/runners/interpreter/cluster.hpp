// What orders the waves of a kernel with roles, in all the workgroups of a cluster. Each wave, and
// each unit that works beside one, has a clock that says how much of the others' work it has waited
// for. So a race on a slot of LDS shows whichever of its two accesses happens to run first.
#pragma once

#include "lds.hpp"

namespace wavesmith::interpreter {

/// A wave of the workgroup with this rank.
struct WaveId {
  int rank;
  int wave;
};

struct SlotId {
  int rank;
  size_t buffer;
  int64_t slot;
};

/// What may work on for a wave after the operation that started it.
enum class Unit { wave, multiplies, copies };

class Cluster {
public:
  explicit Cluster(const Program& program);

  int size() const { return size_; }
  Lds& lds(int rank) { return memories_[rank]; }
  void forget();

  /// A unit's accesses count towards its batch that is still open.
  Race read(WaveId who, Unit unit, SlotId slot);
  Race write(WaveId who, SlotId slot);
  /// Others may count on it once the current phase of the signal has ended.
  Race copy_in(WaveId who, SlotId slot, size_t signal, int64_t bytes);

  void close_batch(WaveId who, Unit unit);
  /// Waits until at most so many closed batches are under way.
  void retire(WaveId who, Unit unit, int64_t pending);
  /// Batches count from 1.
  uint32_t open_batch(WaveId who, Unit unit) const { return open_[agent(who, unit)]; }
  bool is_retired(WaveId who, Unit unit, uint32_t batch) const;

  /// Returns false if the phase has had all its arrivals already.
  bool arrive(WaveId who, SlotId signal, int64_t bytes);
  bool has_ended(SlotId signal, int64_t parity) const;
  void acquire(WaveId who, SlotId signal);
  /// Whether a workgroup has waited for all that its peers do to its LDS, so that it may end.
  bool may_end(int rank) const;

private:
  using Clock = std::vector<uint32_t>;

  struct Slot {
    Clock reads;
    Clock writes;
    // The rest is for a signal.
    uint32_t phase = 0;
    int64_t arrivals = 0;
    int64_t bytes = 0;
    Clock arrived;
    Clock ended;
  };

  size_t agent(WaveId who, Unit unit) const;
  size_t number_of(SlotId slot) const;
  size_t agent(SlotId signal) const;
  Clock& clock_of(WaveId who) { return clocks_[who.rank * program_.waves + who.wave]; }
  const Clock& clock_of(WaveId who) const { return clocks_[who.rank * program_.waves + who.wave]; }
  void settle(SlotId signal);

  const Program& program_;
  int size_;
  std::vector<Lds> memories_;
  std::vector<size_t> first_slots_; ///< of each buffer, and one more
  std::vector<Slot> slots_;
  std::vector<Clock> clocks_; ///< of the waves
  Clock open_;
  std::vector<Clock> from_peers_; ///< by rank
};

} // namespace wavesmith::interpreter
