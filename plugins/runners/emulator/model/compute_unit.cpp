#include "model/compute_unit.hpp"

#include <limits>

namespace emulator::model {
namespace {

constexpr Cycle never = std::numeric_limits<Cycle>::max() / 2;
constexpr u32 most_vmcnt = 63;
constexpr u32 most_lgkmcnt = 15;

// In each slot, a SIMD issues at most one instruction to each port, each from another wave.
u32 port_of(Op op) {
  switch (op) {
  case Op::matrix:
  case Op::valu:
  case Op::packed_f32: return 1;
  case Op::scalar:
  case Op::scalar_load: return 2;
  case Op::branch: return 4;
  case Op::lds: return 8;
  case Op::load:
  case Op::store: return 16;
  default: return 0;
  }
}

struct Wait {
  Cycle until = 0;
  Stall stall = Stall::issue;

  Wait& also(Cycle other, Stall cause) { return other > until ? *this = {other, cause} : *this; }
};

struct Resident {
  u32 index; // in its workgroup
  u32 place; // of its workgroup, among the resident ones
  u32 simd;
  u32 workgroup = 0; // counted in order of start, so also its age
  const Step* next = nullptr;
  Wait wait{never, Stall::no_work};
  u32 priority = 0;
  Cycle write_from = 0;  // the first cycle at which it may send data to LDS
  Cycle packed_from = 0; // and use packed f32
  Pending vmcnt;
  Pending lgkmcnt;
  size_t event = 0; // one more than the index of its latest
};

struct Simd {
  std::vector<Resident*> waves; // in the order in which they are served
  bool sorted = false;
  Cycle next_slot = never;
  Cycle matrix_free = 0;
  Cycle valu_free = 0;
  Cycle counted = 0;
  Stall stall = Stall::no_work; // charged while the matrix unit is idle
  size_t event = 0;             // and the event that is charged with it
};

struct Place {
  u32 running = 0;
  u32 at_barrier = 0;
};

class ComputeUnit {
public:
  ComputeUnit(const Parameters& parameters, const Trace& trace, const Load& load,
              const std::vector<size_t>& marks, bool keep_events)
      : parameters_(parameters), trace_(trace), load_(load), keep_events_(keep_events),
        lds_(parameters), memory_(parameters, load.supply), places_(load.resident) {
    for (u32 place = 0; place < load.resident; ++place)
      for (u32 index = 0; index < trace.waves.size(); ++index)
        waves_.push_back({index, place, u32(waves_.size() % simd_count)});
    for (Resident& wave : waves_)
      simds_[wave.simd].waves.push_back(&wave);
    for (const size_t mark : marks)
      outcome_.marks[mark];
    next_mark_ = outcome_.marks.begin();
  }

  Outcome run() {
    for (u32 place = 0; place < load_.resident; ++place)
      start_workgroup(place, 0);
    while (outcome_.ends.size() < load_.workgroups) {
      Simd& simd = *std::ranges::min_element(simds_, {}, &Simd::next_slot);
      now_ = simd.next_slot;
      serve(simd);
    }
    return std::move(outcome_);
  }

private:
  std::span<Resident> waves_at(u32 place) {
    return std::span(waves_).subspan(place * trace_.waves.size(), trace_.waves.size());
  }

  static Cycle slot_from(Cycle cycle, u32 simd) {
    return cycle + ((simd - cycle) & (slot_cycles - 1));
  }

  void wake(Resident& wave, Cycle cycle) {
    wave.wait.until = cycle;
    Cycle& slot = simds_[wave.simd].next_slot;
    slot = std::min(slot, slot_from(cycle, wave.simd));
  }

  void start_workgroup(u32 place, Cycle cycle) {
    places_[place].running = trace_.waves.size();
    for (Resident& wave : waves_at(place)) {
      wave = {wave.index, place, wave.simd, started_, trace_.waves[wave.index].steps.data()};
      simds_[wave.simd].sorted = false;
      wake(wave, cycle);
    }
    ++started_;
  }

  void count(Simd& simd) {
    const Cycle busy = std::clamp(simd.matrix_free, simd.counted, now_) - simd.counted;
    const Cycle idle = now_ - simd.counted - busy;
    reading_.tally[Stall::matrix] += double(busy);
    reading_.tally[simd.stall] += double(idle);
    if (simd.event != 0)
      outcome_.events[simd.event - 1].idle += idle;
    simd.counted = now_;
  }

  const Reading& read() {
    for (Simd& simd : simds_)
      count(simd);
    return reading_;
  }

  void serve(Simd& simd) {
    count(simd);
    if (!std::exchange(simd.sorted, true))
      std::ranges::sort(simd.waves, {}, [](const Resident* wave) {
        return std::tuple(~wave->priority, wave->workgroup, wave->index);
      });
    u32 ports = 0;
    for (Resident* wave : simd.waves)
      if (wave->wait.until <= now_)
        attempt(*wave, simd, ports);
    // A wave at a barrier waits for some other, so it takes the blame only if none here can.
    const auto innocence = [](const Resident* wave) {
      const Stall stall = wave->wait.stall;
      return stall == Stall::no_work   ? 3
             : stall == Stall::barrier ? 2
                                       : int(stall == Stall::matrix);
    };
    const Resident* culprit = simd.waves.front();
    Cycle next = never;
    for (const Resident* wave : simd.waves) {
      next = std::min(next, wave->wait.until);
      culprit = innocence(wave) < innocence(culprit) ? wave : culprit;
    }
    simd.stall = culprit->wait.stall == Stall::matrix ? Stall::issue : culprit->wait.stall;
    simd.event = simd.stall == Stall::no_work ? 0 : culprit->event;
    simd.next_slot = slot_from(next, culprit->simd);
  }

  // What a wave's next instruction has to wait for.
  Wait obstacle(const Resident& wave, const Simd& simd) const {
    const Step& step = *wave.next;
    Wait wait;
    // A wait ends one slot early, so that the instruction after it issues as the data arrives.
    const auto counters = [&](u32 vmcnt, u32 lgkmcnt) {
      return wait.also(wave.vmcnt.down_to(vmcnt) - slot_cycles, Stall::vmcnt)
          .also(wave.lgkmcnt.down_to(lgkmcnt) - slot_cycles, Stall::lgkmcnt);
    };
    switch (step.op) {
    case Op::packed_f32:
      if (parameters_.packed_f32_overlaps_matrix)
        return {simd.valu_free, Stall::issue};
      wait.also(wave.packed_from, Stall::issue);
      [[fallthrough]];
    case Op::matrix:
      return wait.also(simd.matrix_free, Stall::matrix).also(simd.valu_free, Stall::issue);
    case Op::valu: return {simd.valu_free, Stall::issue};
    case Op::lds:
      wait.also(lds_.room(wave.simd), Stall::lds_queue);
      if (step.cycles > slot_cycles)
        wait.also(wave.write_from, Stall::lds_write);
      [[fallthrough]];
    case Op::scalar_load: return counters(most_vmcnt, most_lgkmcnt - 1);
    case Op::load:
    case Op::store:
      wait.also(memory_.room(), Stall::memory_queue);
      return counters(most_vmcnt - 1, most_lgkmcnt);
    case Op::wait: {
      const WaitCounts counts = wait_counts(step.instruction->encoding);
      return counters(counts.vmcnt, counts.lgkmcnt);
    }
    case Op::end: return counters(0, 0);
    default: return wait;
    }
  }

  Event* event_of(Resident& wave) {
    if (!keep_events_ || wave.simd != trace_.leader % simd_count)
      return nullptr;
    std::vector<Event>& events = outcome_.events;
    if (wave.event == 0 || events[wave.event - 1].issued >= 0) {
      events.push_back({wave.next, wave.workgroup, wave.index, now_});
      wave.event = events.size();
    }
    return &events[wave.event - 1];
  }

  void attempt(Resident& wave, Simd& simd, u32& ports) {
    Event* event = event_of(wave);
    const u32 port = port_of(wave.next->op);
    wave.wait = obstacle(wave, simd).also((ports & port) != 0 ? now_ + 1 : 0, Stall::issue);
    if (wave.wait.until > now_) {
      if (event != nullptr && wave.wait.until - now_ > event->longest)
        std::tie(event->longest, event->stall) = std::pair(wave.wait.until - now_, wave.wait.stall);
      return;
    }
    ports |= port;
    note_progress(wave);
    const Cycle done = issue(wave, simd, *wave.next++);
    if (event != nullptr)
      std::tie(event->issued, event->done) = std::pair(now_, done);
  }

  void note_progress(const Resident& wave) {
    if (wave.workgroup == 0 && wave.index == trace_.leader && next_mark_ != outcome_.marks.end() &&
        wave.next == trace_.waves[wave.index].steps.data() + next_mark_->first)
      next_mark_++->second = read();
    ++reading_.issued;
  }

  // Returns when a memory access is done, and otherwise 0.
  Cycle issue(Resident& wave, Simd& simd, const Step& step) {
    wave.wait = {now_ + step.cycles, Stall::issue};
    Cycle done = 0;
    switch (step.op) {
    case Op::matrix: multiply(wave, simd, step.instruction->traits); break;
    case Op::valu:
    case Op::packed_f32: simd.valu_free = now_ + step.cycles; break;
    case Op::scalar_load: wave.lgkmcnt.add(now_, done = now_ + memory_.scalar_latency(step)); break;
    case Op::lds:
      wave.lgkmcnt.add(now_, done = lds_.issue(now_, wave.simd, step));
      wave.wait.stall = step.cycles > slot_cycles ? Stall::lds_write : Stall::issue;
      break;
    case Op::load:
    case Op::store:
      wave.vmcnt.add(now_, done = memory_.issue(now_, step));
      if (step.demand.lds_cycles != 0)
        lds_.expect(done, step.demand.lds_cycles);
      break;
    case Op::branch: wave.wait.stall = Stall::branch; break;
    case Op::nop: wave.wait.stall = Stall::nop; break;
    case Op::priority:
      wave.priority = field(step.instruction->encoding, 0, 2);
      simd.sorted = false;
      break;
    case Op::barrier:
      wave.wait = {never, Stall::barrier};
      ++places_[wave.place].at_barrier;
      release_barrier(wave.place);
      break;
    case Op::end: end(wave); break;
    default: break;
    }
    return done;
  }

  void multiply(Resident& wave, Simd& simd, const Traits& traits) {
    const u32 cycles = slot_cycles * traits.passes;
    const bool overlaps =
        traits.matrix == MatrixKind::xdl ||
        (traits.matrix == MatrixKind::f32 && parameters_.f32_matrix_overlaps_valu);
    simd.matrix_free = now_ + cycles;
    simd.valu_free = now_ + (overlaps ? std::min(parameters_.matrix_blocks_valu, cycles) : cycles);
    wave.packed_from = simd.matrix_free + parameters_.packed_f32_after_matrix;
    wave.write_from = now_ + std::min(parameters_.lds_write_after_matrix, cycles);
  }

  void release_barrier(u32 place) {
    if (places_[place].at_barrier != places_[place].running)
      return;
    places_[place].at_barrier = 0;
    for (Resident& wave : waves_at(place))
      if (wave.wait.stall == Stall::barrier)
        wake(wave, now_ + slot_cycles + parameters_.barrier);
  }

  void end(Resident& wave) {
    wave.wait = {never, Stall::no_work};
    if (--places_[wave.place].running != 0)
      return release_barrier(wave.place);
    outcome_.ends.push_back(read().tally);
    if (wave.workgroup == 0)
      outcome_.first_end = outcome_.ends.back();
    if (started_ < load_.workgroups)
      start_workgroup(wave.place, now_ + slot_cycles);
  }

  const Parameters& parameters_;
  const Trace& trace_;
  const Load& load_;
  bool keep_events_;
  LdsPipe lds_;
  MemoryPipe memory_;
  std::vector<Place> places_;
  std::vector<Resident> waves_; // place by place
  std::array<Simd, simd_count> simds_;
  Cycle now_ = 0;
  u32 started_ = 0;
  Reading reading_;
  Outcome outcome_;
  std::map<size_t, Reading>::iterator next_mark_;
};

} // namespace

Outcome simulate(const Parameters& parameters, const Trace& trace, const Load& load,
                 const std::vector<size_t>& marks, bool keep_events) {
  return ComputeUnit(parameters, trace, load, marks, keep_events).run();
}

} // namespace emulator::model
