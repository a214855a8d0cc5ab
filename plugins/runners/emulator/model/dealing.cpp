#include "model/dealing.hpp"

namespace emulator::model {

double Dealer::deal(double duration) {
  const double start = free_.top();
  free_.pop();
  free_.push(start + duration);
  return start;
}

// The others take their mean time, so that chance in the sample does not pile up on one place.
void Dealer::deal(double duration, u64 count) {
  if (count == 1)
    deal_unseen();
  deal(duration);
  if (count == 1)
    return;
  unseen_ += count - 1;
  unseen_duration_ += (duration - unseen_duration_) * double(count - 1) / double(unseen_);
  const u64 rounds = unseen_ / slots_;
  whole_rounds_ += double(rounds) * unseen_duration_;
  unseen_ %= slots_;
}

void Dealer::deal_unseen() {
  for (; unseen_ > 0; --unseen_)
    deal(unseen_duration_);
}

std::vector<double> Dealer::finish() {
  deal_unseen();
  std::vector<double> ends;
  for (; !free_.empty(); free_.pop())
    ends.push_back(free_.top() + whole_rounds_);
  return ends;
}

} // namespace emulator::model
