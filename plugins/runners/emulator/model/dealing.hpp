// Gives each workgroup of a die to the first place that falls free.
#pragma once

#include "common.hpp"

#include <queue>

namespace emulator::model {

class Dealer {
public:
  explicit Dealer(u64 slots) : slots_(slots), free_(std::greater(), std::vector<double>(slots)) {}

  // Returns when it starts.
  double deal(double duration);
  // As many workgroups as `count`, of which only one was looked at.
  void deal(double duration, u64 count);
  // When each place falls free for good, in ascending order.
  std::vector<double> finish();

private:
  void deal_unseen();

  u64 slots_;
  std::priority_queue<double, std::vector<double>, std::greater<>> free_;
  double whole_rounds_ = 0;    // their time, which every place has besides
  u64 unseen_ = 0;             // not yet dealt
  double unseen_duration_ = 0; // their mean
};

} // namespace emulator::model
