#include "tuples.hpp"

#include <numeric>
#include <tuple>
#include <utility>

namespace amdgpu {
namespace {

bool intersect(const LiveRange& a, const LiveRange& b) {
  const auto& [few, many] = a.size() < b.size() ? std::tie(a, b) : std::tie(b, a);
  for (const Segment segment : few) {
    const auto next = std::ranges::upper_bound(many, segment.from, {}, &Segment::to);
    if (next != many.end() && next->from < segment.to)
      return true;
  }
  return false;
}

/// Selection starts every operand of several registers at an aligned place of its storage, so
/// aligning the tuple aligns them all.
std::vector<Tuple> tuple_of_each_register(const Program& program) {
  std::vector<uint8_t> joins_next(program.register_count());
  for (const Block& block : program.blocks)
    for (const Instruction& instruction : block)
      for (const Operand operand : std::span(instruction.operands).first(instruction.size))
        for (int i = 1; i < operand.count && !operand.is_constant(); ++i)
          joins_next[operand.value + i - 1] = 1;

  std::vector<Tuple> tuples(program.register_count());
  for (int first = first_virtual; first < program.register_count();) {
    int count = 1;
    while (joins_next[first + count - 1] != 0)
      ++count;
    const int most = program.about(first).file == File::scalar ? 4 : 2;
    std::fill_n(tuples.begin() + first, count, Tuple{first, count, std::min(count, most)});
    first += count;
  }
  return tuples;
}

class Coalescer {
public:
  Coalescer(const Program& program, std::vector<LiveRange>& ranges)
      : tuples_(tuple_of_each_register(program)), leaders_(ranges.size()), ranges_(ranges) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  int leader(int index) {
    while (leaders_[index] != index)
      index = leaders_[index] = leaders_[leaders_[index]];
    return index;
  }

  /// Moves the smaller register's whole tuple into the larger one's, if it fits there.
  void try_merge(int a, int b) {
    const int inner = tuples_[a].count < tuples_[b].count ? a : b;
    const int outer = inner == a ? b : a;
    const Tuple guest = tuples_[inner];
    const Tuple host = tuples_[outer];
    const int place = outer - (inner - guest.first);
    if (guest.first == host.first || place < host.first ||
        place + guest.count > host.first + host.count ||
        (place - host.first) % guest.alignment != 0)
      return;
    for (int i = 0; i < guest.count; ++i)
      if (intersect(ranges_[guest.first + i], ranges_[place + i]))
        return;
    for (int i = 0; i < guest.count; ++i) {
      LiveRange& range = ranges_[place + i];
      for (const Segment segment : std::exchange(ranges_[guest.first + i], {}))
        range.insert(std::ranges::upper_bound(range, segment), segment);
      leaders_[guest.first + i] = place + i;
    }
  }

  std::vector<Tuple> remaining() const {
    std::vector<Tuple> result;
    for (size_t i = first_virtual; i < tuples_.size(); i += tuples_[i].count)
      if (!ranges_[i].empty())
        result.push_back(tuples_[i]);
    return result;
  }

private:
  std::vector<Tuple> tuples_;
  std::vector<int> leaders_;
  std::vector<LiveRange>& ranges_;
};

} // namespace

std::vector<Tuple> form_tuples(Program& program, std::vector<LiveRange>& ranges) {
  Coalescer coalescer(program, ranges);
  for (const Block& block : program.blocks)
    for (const Instruction& instruction : block) {
      const int to = instruction.operands[0].value;
      const int from = instruction.operands[1].value;
      if (is_copy(instruction) && std::min(to, from) >= first_virtual)
        coalescer.try_merge(coalescer.leader(to), coalescer.leader(from));
    }
  rename_virtuals(program, [&](int index) { return coalescer.leader(index); });
  return coalescer.remaining();
}

} // namespace amdgpu
