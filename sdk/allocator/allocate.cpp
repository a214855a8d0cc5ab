#include "allocate.hpp"

#include "tuples.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <optional>
#include <set>

namespace amdgpu {
namespace {

/// The times at which each real register is taken. The registers of one time lie side by side,
/// since placing a tuple is mostly a search through those.
class Timetable {
public:
  Timetable(int registers, int end)
      : registers_(registers), words_((end / 64 + 1) * static_cast<size_t>(registers)) {}

  /// The first from `start` on, in steps, that is free at this time; or else a number past all.
  int free_at(int time, int start, int step) const {
    const uint64_t* row = words_.data() + index(time / 64, 0);
    const uint64_t bit = uint64_t{1} << time % 64;
    while (start < registers_ && (row[start] & bit) != 0)
      start += step;
    return start;
  }

  bool is_free(int place, const LiveRange& range) const {
    for (const Segment segment : range)
      for (int word = segment.from / 64; word * 64 < segment.to; ++word)
        if ((words_[index(word, place)] & bits(segment, word)) != 0)
          return false;
    return true;
  }

  void take(int place, const LiveRange& range) {
    for (const Segment segment : range)
      for (int word = segment.from / 64; word * 64 < segment.to; ++word)
        words_[index(word, place)] |= bits(segment, word);
  }

private:
  static uint64_t bits(Segment segment, int word) {
    constexpr uint64_t all = ~uint64_t{0};
    return all << std::max(segment.from - word * 64, 0) &
           all >> std::max(word * 64 + 64 - segment.to, 0);
  }
  size_t index(size_t word, int place) const { return word * registers_ + place; }

  int registers_;
  std::vector<uint64_t> words_;
};

/// Whether to go on looking for a placement with fewer registers, once one fits.
enum class Aim { fewest, any };

class Allocator {
public:
  Allocator(Program& program, std::vector<LiveRange> ranges)
      : program_(program), ranges_(std::move(ranges)), tuples_(form_tuples(program, ranges_)),
        places_(ranges_.size()) {
    for (const Block& block : program.blocks)
      end_ += 2 * static_cast<int>(block.size());
  }

  /// The first file that has too few registers, with how many it has.
  std::optional<std::pair<File, int>> place_files(const Budget& budget, Aim aim) {
    const std::optional<int> accumulators =
        place_all(File::accumulator, budget.each.accumulator, Aim::fewest);
    if (!accumulators)
      return std::pair(File::accumulator, budget.each.accumulator);
    const int left = std::clamp((budget.per_lane - *accumulators) / 4 * 4, 0, budget.each.vector);
    if (!place_all(File::vector, left, aim))
      return std::pair(File::vector, left);
    if (budget.parts_scalars && place_scalars_apart(budget.each.scalar))
      return std::nullopt;
    if (!place_all(File::scalar, budget.each.scalar, Aim::any))
      return std::pair(File::scalar, budget.each.scalar);
    return std::nullopt;
  }

  /// How many registers of the file it took, unless `limit` is too few. No one order suits all
  /// programs, so it tries another while too many registers go to waste.
  std::optional<int> place_all(File file, int limit, Aim aim) {
    constexpr int allocation_unit = 8;
    const int least = peak(file).registers;
    std::optional<int> best;
    for (const Order order : {Order::longest, Order::last_to_end, Order::first_to_start}) {
      if (limit < least || (best && (aim == Aim::any || *best < least + allocation_unit)))
        break;
      std::vector<int> places = places_;
      if (const auto used = place(sorted(file, order), file, best ? *best - 1 : limit, places)) {
        best = used;
        places_ = std::move(places);
      }
    }
    return best;
  }

  /// The scalar registers that the vector unit reads go first, and the others above all of them.
  /// Returns whether there is room for that.
  bool place_scalars_apart(int limit) {
    std::vector<bool> is_seen(ranges_.size());
    for (const Block& block : program_.blocks)
      for (const Instruction& instruction : block)
        for (const Operand source : instruction.sources())
          if (instruction.is_valu() && source.file == File::scalar)
            std::fill_n(is_seen.begin() + source.value, source.count, true);
    std::array<std::vector<Tuple>, 2> parts;
    for (const Tuple& tuple : sorted(File::scalar, Order::longest)) {
      const auto first = is_seen.begin() + tuple.first;
      parts.at(std::count(first, first + tuple.count, true) != 0 ? 0 : 1).push_back(tuple);
    }
    const std::optional<int> seen = place(parts[0], File::scalar, limit, places_);
    return seen && place(parts[1], File::scalar, limit, places_, round_up(*seen, 4));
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
    std::vector<int> live(end_ + 1);
    for_each_segment(file, [&](int, Segment segment) {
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
    // One number for each, which sorts much faster than several: its width, rank and position.
    constexpr int field = 26;
    constexpr int64_t mask = (1 << field) - 1;
    std::vector<int64_t> keys;
    for (int64_t i = 0; i < std::ssize(tuples_); ++i) {
      const Tuple& tuple = tuples_[i];
      if (program_.about(tuple.first).file != file)
        continue;
      const int from = ranges_[tuple.first].front().from;
      const int to = ranges_[tuple.first].back().to;
      const bool by_start = tuple.count > 1 || order == Order::first_to_start;
      const int64_t rank = by_start ? from : end_ + (order == Order::longest ? from - to : -to);
      keys.push_back((int64_t{-std::min(tuple.count, 1024)} << field | rank) << field | i);
    }
    std::ranges::sort(keys);
    std::vector<Tuple> tuples(keys.size());
    std::ranges::transform(keys, tuples.begin(), [&](int64_t key) { return tuples_[key & mask]; });
    return tuples;
  }

  /// Gives each tuple the lowest registers that are free whenever it needs them.
  std::optional<int> place(const std::vector<Tuple>& tuples, File file, int limit,
                           std::vector<int>& places, int lowest = 0) const {
    Timetable timetable(limit, end_);
    int used = 0;
    for (int i = 0; i < limit; ++i) {
      timetable.take(i, ranges_[first_register(file) + i]);
      used = ranges_[first_register(file) + i].empty() ? used : i + 1;
    }
    for (const Tuple& tuple : tuples) {
      // Most registers fail the cheap test.
      const int birth = ranges_[tuple.first].front().from;
      int start = timetable.free_at(birth, lowest, tuple.alignment);
      while (start + tuple.count <= limit && !fits(tuple, timetable, start))
        start = timetable.free_at(birth, start + tuple.alignment, tuple.alignment);
      if (start + tuple.count > limit)
        return std::nullopt;
      for (int i = 0; i < tuple.count; ++i) {
        timetable.take(start + i, ranges_[tuple.first + i]);
        places[tuple.first + i] = first_register(file) + start + i;
      }
      used = std::max(used, start + tuple.count);
    }
    return used;
  }

  bool fits(const Tuple& tuple, const Timetable& timetable, int start) const {
    for (int i = 0; i < tuple.count; ++i)
      if (!timetable.is_free(start + i, ranges_[tuple.first + i]))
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
  int end_ = 0; ///< of time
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

std::optional<File> find_shortage(Program& program, const Budget& budget) {
  std::vector<LiveRange> ranges = prune_and_find_ranges(program);
  Program trial = program;
  const auto lacking = Allocator(trial, std::move(ranges)).place_files(budget, Aim::any);
  return lacking ? std::optional(lacking->first) : std::nullopt;
}

void allocate_registers(Program& program, const Budget& budget) {
  constexpr std::array<std::string_view, 4> names{"", "scalar", "vector", "accumulator"};
  Allocator allocator(program, prune_and_find_ranges(program));
  if (const auto lacking = allocator.place_files(budget, Aim::fewest)) {
    const auto [file, limit] = *lacking;
    wavesmith::refuse("{}", describe_shortage(names.at(static_cast<size_t>(file)), limit,
                                              program.holders, allocator.held_at_peak(file)));
  }
  allocator.rewrite();
}

} // namespace amdgpu
