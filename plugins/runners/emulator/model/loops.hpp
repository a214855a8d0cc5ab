// Watches the loops of one wave as it is followed, and finds where it can skip.
#pragma once

#include "model/slice.hpp"
#include "model/stride.hpp"
#include "model/trace.hpp"

#include <deque>
#include <map>

namespace emulator::model {

// A wave could skip `strides` strides of this many iterations.
struct Chance {
  u64 stride;
  u64 strides;
};

class LoopWatch {
public:
  LoopWatch(WaveTrace& trace, Registers& registers, const Slice& slice, Detail detail)
      : trace_(trace), registers_(registers), slice_(slice), detail_(detail) {}

  void note_gap(Gap gap) { gaps_.push_back(gap); }
  // Iterations that such a load has a say in cannot be told in advance.
  void note_steering_load() { last_steering_load_ = trace_.steps.size(); }
  // Call when the wave has jumped back.
  std::optional<Chance> close_iteration(u64 head, u64 branch);
  // Skips this many strides of the last chance.
  void skip(u64 count);
  void finish();

private:
  // The wave's state at the start of an iteration.
  struct Sample {
    size_t step;
    size_t gap;
    size_t skip;
    Snapshot registers;
  };
  struct Visit {
    Loop loop;
    std::deque<Sample> samples; // since the last skip
  };
  using Strides = std::array<const Sample*, 4>; // where three start, and where the last ends

  bool enter(u64 head, u64 branch);
  void leave(Visit& visit);
  bool leave_inner_loops(u64 head, u64 branch);
  bool only_computes(const Loop& loop) const;
  size_t least_watched(const Loop& loop, bool is_outer) const;
  static Strides last_strides(const Visit& visit, size_t stride);
  template <class Item, class Key>
  static bool repeats(const Strides& starts, const std::vector<Item>& items,
                      size_t Sample::* position, Key key);
  // How many more strides can be skipped, or nothing if the last three do not tell.
  std::optional<u64> alike_ahead(const Strides& starts) const;
  std::optional<u64> counted_ahead(const Strides& starts) const;

  WaveTrace& trace_;
  Registers& registers_;
  const Slice& slice_;
  Detail detail_;
  std::vector<Gap> gaps_;
  size_t last_steering_load_ = 0; // the number of steps before it
  std::map<u64, Visit> visits_;   // by the offset of the backward branch
  std::vector<Loop> left_;
  Visit* paused_ = nullptr;
  size_t stride_ = 0;
};

} // namespace emulator::model
