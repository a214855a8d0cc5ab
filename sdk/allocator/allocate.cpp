#include "allocate.hpp"

#include "tuples.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <optional>
#include <ranges>
#include <set>

namespace amdgpu {
namespace {

/// The times at which one real register is taken.
class Timeline {
public:
  bool is_taken_at(size_t time) const {
    return time / 64 < words_.size() && (words_[time / 64] >> time % 64 & 1) != 0;
  }

  bool is_free(const LiveRange& range) const {
    return std::ranges::all_of(range, [&](Segment segment) {
      const int last = std::min((segment.to - 1) / 64, static_cast<int>(words_.size()) - 1);
      for (int word = segment.from / 64; word <= last; ++word)
        if ((words_[word] & bits(segment, word)) != 0)
          return false;
      return true;
    });
  }

  void take(const LiveRange& range) {
    if (!range.empty())
      words_.resize(std::max<size_t>(words_.size(), range.back().to / 64 + 1));
    for (const Segment segment : range)
      for (int word = segment.from / 64; word * 64 < segment.to; ++word)
        words_[word] |= bits(segment, word);
  }

private:
  static uint64_t bits(Segment segment, int word) {
    constexpr uint64_t all = ~uint64_t{0};
    return all << std::max(segment.from - word * 64, 0) &
           all >> std::max(word * 64 + 64 - segment.to, 0);
  }

  std::vector<uint64_t> words_;
};

class Allocator {
public:
  explicit Allocator(Program& program)
      : program_(program), ranges_(prune_and_find_ranges(program)),
        tuples_(form_tuples(program, ranges_)), places_(ranges_.size()) {}

  /// How many registers of the file it took, unless `limit` is too few. No one order suits all
  /// programs, so it tries another while too many registers go to waste.
  std::optional<int> place_all(File file, int limit) {
    constexpr int allocation_unit = 8;
    const int least = peak(file).registers;
    std::optional<int> best;
    for (const Order order : {Order::longest, Order::last_to_end, Order::first_to_start}) {
      if (limit < least || (best && (file == File::scalar || *best < least + allocation_unit)))
        break;
      std::vector<int> places = places_;
      if (const auto used = place(sorted(file, order), file, best ? *best - 1 : limit, places)) {
        best = used;
        places_ = std::move(places);
      }
    }
    return best;
  }

  void rewrite() {
    rename_virtuals(program_, [&](int index) { return places_[index]; });
    for (Block& block : program_.blocks)
      std::erase_if(block, [](const Instruction& instruction) {
        return is_copy(instruction) && instruction.operands[0] == instruction.operands[1];
      });
  }

  /// How many registers of the file each holder has when the most are live.
  std::vector<int> held_at_peak(File file) const {
    const int time = peak(file).time;
    std::vector<int> held(program_.holders.size());
    for_each_segment(file, [&](int holder, Segment segment) {
      held[holder] += segment.from <= time && time < segment.to ? 1 : 0;
    });
    return held;
  }

private:
  enum class Order { longest, last_to_end, first_to_start };
  struct Peak {
    int time;
    int registers;
  };

  Peak peak(File file) const {
    std::vector<int> live(1);
    for_each_segment(file, [&](int, Segment segment) {
      live.resize(std::max<size_t>(live.size(), segment.to + 1));
      ++live[segment.from];
      --live[segment.to];
    });
    std::partial_sum(live.begin(), live.end(), live.begin());
    const auto most = std::ranges::max_element(live);
    return {static_cast<int>(most - live.begin()), *most};
  }

  /// Wide tuples go first and in order of time, so that they pack tightly. Single registers then
  /// fill the gaps, in the given order.
  std::vector<Tuple> sorted(File file, Order order) const {
    std::vector<std::pair<int, Tuple>> ranked;
    for (const Tuple& tuple : tuples_) {
      if (program_.about(tuple.first).file != file)
        continue;
      const int from = ranges_[tuple.first].front().from;
      const int to = ranges_[tuple.first].back().to;
      const bool by_start = tuple.count > 1 || order == Order::first_to_start;
      ranked.emplace_back(by_start ? from : (order == Order::longest ? from - to : -to), tuple);
    }
    std::ranges::sort(ranked, {}, [](const auto& item) {
      return std::tuple(-item.second.count, item.first, item.second.first);
    });
    const auto tuples = std::views::values(ranked);
    return {tuples.begin(), tuples.end()};
  }

  /// Gives each tuple the lowest registers that are free whenever it needs them.
  std::optional<int> place(const std::vector<Tuple>& tuples, File file, int limit,
                           std::vector<int>& places) const {
    std::vector<Timeline> timelines(limit);
    int used = 0;
    for (int i = 0; i < limit; ++i) {
      timelines[i].take(ranges_[first_register(file) + i]);
      used = ranges_[first_register(file) + i].empty() ? used : i + 1;
    }
    for (const Tuple& tuple : tuples) {
      // Most registers fail the cheap test.
      const size_t birth = ranges_[tuple.first].front().from;
      int start = 0;
      while (start + tuple.count <= limit &&
             (timelines[start].is_taken_at(birth) || !fits(tuple, &timelines[start])))
        start += tuple.alignment;
      if (start + tuple.count > limit)
        return std::nullopt;
      for (int i = 0; i < tuple.count; ++i) {
        timelines[start + i].take(ranges_[tuple.first + i]);
        places[tuple.first + i] = first_register(file) + start + i;
      }
      used = std::max(used, start + tuple.count);
    }
    return used;
  }

  bool fits(const Tuple& tuple, const Timeline* timelines) const {
    for (int i = 0; i < tuple.count; ++i)
      if (!timelines[i].is_free(ranges_[tuple.first + i]))
        return false;
    return true;
  }

  template <class Visit> void for_each_segment(File file, const Visit& visit) const {
    for (int i = first_virtual; i < program_.register_count(); ++i)
      if (program_.about(i).file == file)
        for (const Segment segment : ranges_[i])
          visit(program_.about(i).holder, segment);
  }

  Program& program_;
  std::vector<LiveRange> ranges_;
  std::vector<Tuple> tuples_;
  std::vector<int> places_;
};

std::string describe_shortage(std::string_view file, int limit, const std::vector<Holder>& holders,
                              const std::vector<int>& held) {
  std::vector<size_t> order(held.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t holder) { return held[holder] == 0; });
  std::ranges::stable_sort(order, std::greater(), [&](size_t holder) { return held[holder]; });

  constexpr size_t most_named = 6;
  std::vector<std::string> shares;
  std::set<std::string> options;
  int others = 0;
  for (const size_t holder : order) {
    if (shares.size() < most_named)
      shares.push_back(fmt::format("{} in {}", held[holder], holders[holder].name));
    else
      others += held[holder];
    if (!holders[holder].sized_by.empty())
      options.insert(holders[holder].sized_by);
  }
  if (others > 0)
    shares.push_back(fmt::format("{} in others", others));
  const int needed = std::reduce(held.begin(), held.end());
  return fmt::format(
      "out of {} registers: a wave can have {}, and {} are in use at once{} ({}){}{}", file, limit,
      needed, needed <= limit ? ", in groups that leave gaps" : "", fmt::join(shares, ", "),
      options.empty() ? "" : "; lower ", fmt::join(options, " or "));
}

} // namespace

std::optional<Shortage> allocate_registers(Program& program, const Budget& budget) {
  Allocator allocator(program);
  std::optional<Shortage> shortage;
  const auto place = [&](File file, std::string_view name, int limit) {
    const std::optional<int> used = allocator.place_all(file, limit);
    if (!used && !shortage)
      shortage = {file,
                  describe_shortage(name, limit, program.holders, allocator.held_at_peak(file))};
    return used.value_or(0);
  };
  Usage usage;
  usage.accumulator = place(File::accumulator, "accumulator", budget.each.accumulator);
  const int left = (budget.per_lane - usage.accumulator) / 4 * 4;
  usage.vector = place(File::vector, "vector", std::clamp(left, 0, budget.each.vector));
  place(File::scalar, "scalar", budget.each.scalar);
  if (!shortage)
    allocator.rewrite();
  return shortage;
}

} // namespace amdgpu
