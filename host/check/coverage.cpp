#include "host/check/coverage.hpp"

#include <algorithm>

namespace wavesmith::host {
namespace {

constexpr int64_t word_bytes = 4;

} // namespace

bool Coverage::add(Value reported) {
  const size_t before = progress();
  if (const Value marks = reported["marks"])
    add_marks(marks.string());
  const std::vector<Value> loops = reported["loops"].items();
  for (int64_t i = 0; i < std::ssize(loops); ++i) {
    const int64_t begin = loops[i]["begin"].integer();
    const Turns turns = loops[i]["repeated"].boolean() ? Turns::Several
                        : has(begin, Ran)              ? Turns::One
                                                       : Turns::None;
    loops_[begin] = std::max(loops_[begin], turns);
    if (reported["main_loop"].integer_or(-1) == i)
      main_loop_ = begin;
  }
  return progress() != before;
}

void Coverage::add_marks(std::string_view digits) {
  marks_.resize(std::max(marks_.size(), digits.size()));
  for (size_t i = 0; i < digits.size(); ++i) {
    if (digits[i] == '.')
      continue;
    const size_t mark = std::string_view("0123456789abcdef").find(digits[i]);
    if (mark == std::string_view::npos)
      fail("expected only hexadecimal digits and dots in `marks`");
    marks_[i] |= Reachable | mark;
  }
}

bool Coverage::has(int64_t offset, Mark mark) const {
  const auto word = static_cast<size_t>(offset / word_bytes);
  return word < marks_.size() && (marks_[word] & mark) != 0;
}

size_t Coverage::count(Mark mark) const {
  return std::ranges::count_if(marks_, [&](uint8_t marks) { return (marks & mark) != 0; });
}

size_t Coverage::progress() const {
  size_t total = ran() + ways_taken();
  for (const auto& [begin, turns] : loops_)
    total += turns == Turns::Several ? 1 : 0;
  return total;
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
  for (int64_t offset = 0; offset < word_bytes * std::ssize(marks_); offset += word_bytes) {
    if (!has(offset, Reachable))
      continue;
    const bool was_open = std::exchange(is_open, !has(offset, Ran));
    if (is_open && was_open)
      spans.back().last = offset;
    else if (is_open)
      spans.push_back({offset, offset});
  }
  return spans;
}

} // namespace wavesmith::host
