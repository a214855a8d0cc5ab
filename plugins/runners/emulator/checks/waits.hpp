// Finds registers that are used before an s_waitcnt has covered the load that fills them.
// Loads take effect at once here; this keeps track of which could still be in flight on hardware.
#pragma once

#include "load/instruction.hpp"

namespace emulator {

// A memory operation's place in its queue.
struct Ticket {
  Queue queue = Queue::vmem;
  u64 number = 0;
};

// For each queue, how many of a wave's operations have come some way.
using Progress = std::array<u64, queue_count>;

class Waits {
public:
  void check(const Wave& wave, const Instruction& instruction);
  void issue(Queue queue, const Instruction& instruction);
  void wait(u32 vmcnt, u32 lgkmcnt);

  const Progress& issued() const { return issued_; }
  const Progress& done() const { return done_; }
  Ticket latest() const { return latest_; }
  bool in_flight(Ticket ticket) const { return ticket.number > done_[size_t(ticket.queue)]; }

private:
  struct Load {
    Ticket ticket;
    const Instruction* instruction = nullptr;
  };

  void report(const Wave& wave, u32 number, std::string_view verb);

  Progress issued_{};
  Progress done_{};
  Ticket latest_;
  std::array<Load, reg::count> loads_{}; // the last into each register
};

} // namespace emulator
