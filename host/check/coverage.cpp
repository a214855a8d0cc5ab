#include "host/check/coverage.hpp"

#include <algorithm>

namespace wavesmith::host {

bool Coverage::add(Value reported) {
  const size_t before = progress();
  for (const auto& [key, offsets] :
       {std::pair{"instructions", &instructions_}, std::pair{"ran", &ran_},
        std::pair{"branches", &branches_}, std::pair{"taken", &taken_},
        std::pair{"not_taken", &not_taken_}})
    for (const int64_t offset : reported[key].integers())
      offsets->insert(offset);
  const std::vector<Value> loops = reported["loops"].items();
  for (int64_t i = 0; i < std::ssize(loops); ++i) {
    const int64_t begin = loops[i]["begin"].integer();
    const Turns turns = loops[i]["repeated"].boolean() ? Turns::Several
                        : ran_.contains(begin)         ? Turns::One
                                                       : Turns::None;
    loops_[begin] = std::max(loops_[begin], turns);
    if (reported["main_loop"].integer_or(-1) == i)
      main_loop_ = begin;
  }
  return progress() != before;
}

size_t Coverage::progress() const {
  size_t count = ran() + ways_taken();
  for (const auto& [begin, turns] : loops_)
    count += turns == Turns::Several ? 1 : 0;
  return count;
}

bool Coverage::is_complete() const { return progress() >= instructions() + ways() + loops(); }

size_t Coverage::loops_ran() const {
  return std::ranges::count_if(loops_, [](const auto& loop) { return loop.second != Turns::None; });
}

std::optional<Coverage::Turns> Coverage::main_loop() const {
  return main_loop_ ? std::optional(loops_.at(*main_loop_)) : std::nullopt;
}

std::vector<Coverage::Span> Coverage::missed() const {
  std::vector<Span> spans;
  bool is_open = false;
  for (const int64_t offset : instructions_) {
    const bool was_open = std::exchange(is_open, !ran_.contains(offset));
    if (is_open && was_open)
      spans.back().last = offset;
    else if (is_open)
      spans.push_back({offset, offset});
  }
  return spans;
}

} // namespace wavesmith::host
