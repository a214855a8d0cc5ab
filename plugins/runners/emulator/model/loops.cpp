#include "model/loops.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace emulator::model {
namespace {

// In order of preference. The first is a multiple of every likely number of buffers that a loop
// rotates through.
constexpr std::array<size_t, 8> strides{12, 16, 6, 8, 4, 3, 2, 1};
constexpr size_t most_samples = 64;
// A long division looks steady for as long as its quotient's bits are zero.
constexpr u64 longest_division = 64;

// A loop that has taken this many steps keeps changing its path or its masks.
constexpr size_t patience(Detail detail) { return detail == Detail::timing ? 30'000 : 3000; }

} // namespace

// The first iteration is known to be one only when its backward branch is taken.
bool LoopWatch::enter(u64 head, u64 branch) {
  for (size_t i = trace_.steps.size(); i-- > 0;)
    if (trace_.steps[i].instruction->offset == head) {
      visits_[branch].loop = {head, branch, {i}, 0, 1};
      return true;
    }
  return false;
}

void LoopWatch::leave(Visit& visit) {
  Loop& loop = visit.loop;
  const auto outside = [&](const Step& step) {
    return step.instruction->offset < loop.head || step.instruction->offset > loop.branch;
  };
  const auto begin = trace_.steps.begin();
  loop.end = std::find_if(begin + i64(loop.starts.back()), trace_.steps.end(), outside) - begin;
  left_.push_back(std::move(loop));
}

// Returns whether there were any.
bool LoopWatch::leave_inner_loops(u64 head, u64 branch) {
  bool found = false;
  for (auto inner = visits_.lower_bound(head); inner != visits_.end() && inner->first < branch;) {
    if (inner->second.loop.head <= head) {
      ++inner;
      continue;
    }
    leave(inner->second);
    inner = visits_.erase(inner);
    found = true;
  }
  return found;
}

void LoopWatch::finish() {
  if (detail_ != Detail::timing)
    return;
  for (auto& [branch, visit] : visits_)
    leave(visit);
  trace_.choose_main_loop(left_);
}

// Queues must fill, and workgroups that start together find their steady distance, before a loop's
// time is typical. The work of nested loops multiplies, so outer ones are watched less.
size_t LoopWatch::least_watched(const Loop& loop, bool is_outer) const {
  constexpr size_t warm_steps = 4000;
  if (detail_ != Detail::timing || is_outer)
    return 3;
  return std::clamp<size_t>(warm_steps / (loop.starts[1] - loop.starts[0]), 12, 60);
}

bool LoopWatch::only_computes(const Loop& loop) const {
  const auto moves_or_multiplies = [](const Step& step) {
    const Unit unit = step.instruction->unit;
    return unit == Unit::matrix || unit == Unit::lds || unit == Unit::vector_memory;
  };
  return std::ranges::none_of(std::span(trace_.steps).subspan(loop.starts.end()[-2]),
                              moves_or_multiplies);
}

LoopWatch::Strides LoopWatch::last_strides(const Visit& visit, size_t stride) {
  const auto last = visit.samples.end() - 1;
  const auto length = ptrdiff_t(stride);
  return {&*(last - 3 * length), &*(last - 2 * length), &*(last - length), &*last};
}

// Whether each of the three has the same `key` in the `items` from one `position` to the next.
template <class Item, class Key>
bool LoopWatch::repeats(const Strides& starts, const std::vector<Item>& items,
                        size_t Sample::* position, Key key) {
  const auto part = [&](size_t i) {
    return std::span(items).first(starts[i + 1]->*position).subspan(starts[i]->*position);
  };
  return std::ranges::equal(part(0), part(2), {}, key, key) &&
         std::ranges::equal(part(1), part(2), {}, key, key);
}

std::optional<u64> LoopWatch::alike_ahead(const Strides& starts) const {
  if (!repeats(starts, trace_.steps, &Sample::step, &Step::instruction))
    return std::nullopt;
  const auto gaps = [&](size_t i) {
    return std::span(gaps_).first(starts[i + 1]->gap).subspan(starts[i]->gap);
  };
  return strides_ahead({gaps(0), gaps(1), gaps(2)});
}

// Goes by the comparison that ends the loop, and takes the last stride as a fair sample.
std::optional<u64> LoopWatch::counted_ahead(const Strides& starts) const {
  const bool tests_last = trace_.steps.back().instruction->flow == Flow::branch;
  std::array<Gaps, 3> tests;
  for (size_t i = 0; i < tests.size(); ++i) {
    const Gaps all = std::span(gaps_).first(starts[i + 1]->gap).subspan(starts[i]->gap);
    auto steering = all | std::views::filter(&Gap::steers);
    if (steering.empty())
      return std::nullopt;
    tests[i] = {tests_last ? &steering.back() : &steering.front(), 1};
  }
  // The next iteration makes a test that comes first a little sooner than a stride would.
  const std::optional<u64> ahead = strides_ahead(tests);
  return ahead && !tests_last ? std::max<u64>(*ahead, 1) - 1 : ahead;
}

std::optional<Chance> LoopWatch::close_iteration(u64 head, u64 branch) {
  const bool is_outer = leave_inner_loops(head, branch);
  if (!visits_.contains(branch) && !enter(head, branch))
    return std::nullopt;
  Visit& visit = visits_.at(branch);
  visit.loop.starts.push_back(trace_.steps.size());
  ++visit.loop.iterations;
  if (visit.samples.size() == most_samples)
    visit.samples.pop_front();
  visit.samples.push_back({trace_.steps.size(), gaps_.size(), trace_.skips.size(),
                           snapshot(registers_, slice_.written)});
  const size_t watched = visit.samples.size() - 1;
  const size_t least = least_watched(visit.loop, is_outer);
  if (visit.loop.iterations <= longest_division && !is_outer && only_computes(visit.loop))
    return std::nullopt;
  const bool is_irregular = trace_.steps.size() - visit.loop.starts.front() > patience(detail_) &&
                            visit.loop.starts.size() > 2 * least;
  for (const size_t stride : strides) {
    if (watched < std::max(least, 3 * stride) || 6 * stride < least)
      continue;
    const Strides starts = last_strides(visit, stride);
    if (last_steering_load_ > starts[0]->step ||
        !repeats(starts, trace_.skips, &Sample::skip, &Skip::times))
      continue;
    if (const std::optional<u64> ahead =
            is_irregular ? counted_ahead(starts) : alike_ahead(starts)) {
      paused_ = &visit;
      stride_ = stride;
      return *ahead != 0 ? std::optional(Chance{stride, *ahead}) : std::nullopt;
    }
  }
  return std::nullopt;
}

void LoopWatch::skip(u64 count) {
  if (count == 0)
    return;
  const std::deque<Sample> samples = std::exchange(paused_->samples, {});
  const Sample& last_start = samples[samples.size() - 1 - stride_];
  advance(registers_, slice_.written, samples[samples.size() - 1 - 2 * stride_].registers,
          last_start.registers, count);
  paused_->loop.iterations += count * stride_;
  trace_.skips.push_back({last_start.step, trace_.steps.size(), count});
}

} // namespace emulator::model
