#include "checks/waits.hpp"

#include "machine/wave.hpp"

namespace emulator {
namespace {

bool is_ordered(Queue queue) { return queue == Queue::vmem || queue == Queue::ds; }
bool counts_in_vmcnt(Queue queue) { return queue == Queue::vmem || queue == Queue::unordered_vm; }

} // namespace

void Waits::check(const Wave& wave, const Instruction& instruction) {
  for (const Use& use : instruction.reads)
    for (u32 number = use.first; number < use.first + use.count; ++number)
      if (in_flight(loads_[number].ticket))
        report(wave, number, "reads");
  for (const Use& use : instruction.writes)
    for (u32 number = use.first; number < use.first + use.count; ++number) {
      // Two loads in one ordered queue land in order, so the later may share a destination.
      const Ticket ticket = loads_[number].ticket;
      if (in_flight(ticket) && (ticket.queue != instruction.queue || !is_ordered(ticket.queue)))
        report(wave, number, "overwrites");
    }
}

void Waits::report(const Wave& wave, u32 number, std::string_view verb) {
  const auto [ticket, load] = loads_[number];
  const u64 later = is_ordered(ticket.queue) ? issued_[size_t(ticket.queue)] - ticket.number : 0;
  const bool vm = counts_in_vmcnt(ticket.queue);
  if (!wave.reported(Kind::wait))
    wave.report(Kind::wait, "{} {} while {} may still be in flight; it needs s_waitcnt {}({})",
                verb, reg::name(number), load->describe(), vm ? "vmcnt" : "lgkmcnt",
                std::min<u64>(later, vm ? 63 : 15));
  // Carry on as if that wait were there: one missing wait would otherwise flag every later use.
  done_[size_t(ticket.queue)] = issued_[size_t(ticket.queue)] - later;
}

void Waits::issue(Queue queue, const Instruction& instruction) {
  latest_ = {queue, ++issued_[size_t(queue)]};
  for (const Use& use : instruction.writes)
    for (u32 number = use.first; number < use.first + use.count; ++number)
      loads_[number] = {latest_, &instruction};
}

void Waits::wait(u32 vmcnt, u32 lgkmcnt) {
  for (size_t queue = 0; queue < queue_count; ++queue) {
    const u64 allowed = counts_in_vmcnt(Queue(queue)) ? vmcnt : lgkmcnt;
    if ((allowed == 0 || is_ordered(Queue(queue))) && issued_[queue] - done_[queue] > allowed)
      done_[queue] = issued_[queue] - allowed;
  }
}

} // namespace emulator
