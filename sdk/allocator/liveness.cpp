#include "liveness.hpp"

#include <functional>

namespace amdgpu {
namespace {

/// A set of registers, by their numbers.
class Registers {
public:
  explicit Registers(int count) : words_(count / 64 + 1) {}

  bool operator[](unsigned i) const { return (words_[i / 64] >> i % 64 & 1) != 0; }
  /// Returns what it was.
  bool set(unsigned i, bool value) {
    const bool old = (*this)[i];
    words_[i / 64] ^= uint64_t{old != value} << i % 64;
    return old;
  }
  void set(Operand operand, bool value) {
    for (int i = operand.value; i < operand.end(); ++i)
      set(i, value);
  }
  /// Returns whether any was new.
  bool add(const Registers& other) {
    uint64_t fresh = 0;
    for (size_t i = 0; i < words_.size(); ++i) {
      fresh |= other.words_[i] & ~words_[i];
      words_[i] |= other.words_[i];
    }
    return fresh != 0;
  }
  void keep_only(const Registers& other) {
    std::ranges::transform(words_, other.words_, words_.begin(), std::bit_and());
  }
  template <class Visit> void for_each(const Visit& visit) const {
    for (size_t i = 0; i < words_.size(); ++i)
      for (uint64_t word = words_[i]; word != 0; word &= word - 1)
        visit(static_cast<int>(i * 64) + std::countr_zero(word));
  }

private:
  std::vector<uint64_t> words_;
};

/// Loads stay even if nothing reads them: whether memory is touched is for the graph to say.
bool is_needed(const Instruction& instruction, const Registers& live) {
  bool needed = instruction.format() == Format::control || instruction.is_vector_memory() ||
                instruction.has(unlisted) || instruction.opcode == v_nop;
  instruction.for_each_write([&](Operand result) {
    for (int i = result.value; i < result.end(); ++i)
      needed = needed || live[i] || i == exec.value;
  });
  return needed;
}

/// Turns what is live after an instruction into what is live before it. One that is not needed
/// keeps nothing alive, so whole chains and cycles of them fall away at once.
bool step_back(const Instruction& instruction, Registers& live) {
  if (!is_needed(instruction, live))
    return false;
  instruction.for_each_write([&](Operand result) { live.set(result, false); });
  instruction.for_each_read([&](Operand source) { live.set(source, true); });
  return true;
}

/// `places` are in falling order.
void remove_at(std::span<const size_t> places, Block& block) {
  if (places.empty())
    return;
  size_t kept = places.back();
  for (size_t i = kept; i < block.size(); ++i)
    if (!places.empty() && places.back() == i)
      places = places.first(places.size() - 1);
    else
      block[kept++] = block[i];
  block.erase(block.begin() + static_cast<ptrdiff_t>(kept), block.end());
}

/// Removes what is not needed, and gives what is live at the end of each block.
std::vector<Registers> prune(Program& program) {
  const size_t count = program.blocks.size();
  std::vector<Registers> starts(count, Registers(program.register_count()));
  std::vector<Registers> ends = starts;
  std::vector<std::vector<size_t>> unneeded(count); // from the last to the first
  for (bool changed = true, first = true; changed; first = false) {
    changed = false;
    for (size_t block = count; block-- > 0;) {
      bool grew = first;
      program.for_each_successor(block,
                                 [&](size_t next) { grew |= ends[block].add(starts[next]); });
      if (!grew)
        continue;
      starts[block] = ends[block];
      unneeded[block].clear();
      for (size_t i = program.blocks[block].size(); i-- > 0;)
        if (!step_back(program.blocks[block][i], starts[block]))
          unneeded[block].push_back(i);
      changed = true;
    }
  }
  for (size_t block = 0; block < count; ++block)
    remove_at(unneeded[block], program.blocks[block]);
  return ends;
}

/// What some path has written by the end of each block. A tile that is filled under one condition
/// and read under another would otherwise seem live from the kernel's start.
std::vector<Registers> written_at_ends(const Program& program) {
  std::vector<Registers> written(program.blocks.size(), Registers(program.register_count()));
  for (int i = 0; i < first_virtual; ++i)
    written[0].set(i, true);
  for (size_t block = 0; block < written.size(); ++block)
    for (const Instruction& instruction : program.blocks[block])
      instruction.for_each_write([&](Operand result) { written[block].set(result, true); });
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t block = 0; block < written.size(); ++block)
      program.for_each_successor(block, [&](size_t next) {
        changed |= written[next].add(written[block]) && next <= block;
      });
  }
  return written;
}

/// Collects the segments from the last instruction to the first.
class RangeBuilder {
public:
  RangeBuilder(int registers, int end) : ranges_(registers), until_(registers), time_(end) {}

  void add_block(const Block& block, Registers& live) {
    live.for_each([&](int i) { until_[i] = time_; });
    for (size_t index = block.size(); index-- > 0;) {
      time_ -= 2;
      add_instruction(block[index], live);
    }
    live.for_each([&](int i) { add(i, {time_, until_[i]}); });
  }

  std::vector<LiveRange> finish() {
    for (LiveRange& range : ranges_)
      std::ranges::reverse(range);
    return std::move(ranges_);
  }

private:
  void add_instruction(const Instruction& instruction, Registers& live) {
    // A load is replayed after a page fault, so it must not overwrite its own address.
    const bool loads = instruction.is_vector_memory() || instruction.format() == Format::smem;
    // Nor may a matrix instruction's result share registers with its factors.
    const bool is_early = loads || instruction.format() == Format::matrix;
    instruction.for_each_write([&](Operand result) {
      for (int i = result.value; i < result.end(); ++i)
        add(i, {is_early ? time_ : time_ + 1, live.set(i, false) ? until_[i] : time_ + 2});
    });
    instruction.for_each_read([&](Operand source) {
      for (int i = source.value; i < source.end(); ++i)
        if (!live.set(i, true))
          until_[i] = time_ + 1;
    });
  }

  void add(int index, Segment segment) {
    LiveRange& range = ranges_[index];
    if (!range.empty() && range.back().from <= segment.to)
      range.back().from = segment.from;
    else if (segment.from < segment.to)
      range.push_back(segment);
  }

  std::vector<LiveRange> ranges_;
  std::vector<int> until_;
  int time_;
};

} // namespace

std::vector<LiveRange> prune_and_find_ranges(Program& program) {
  std::vector<Registers> live = prune(program);
  int end = 0;
  for (const Block& block : program.blocks)
    end += 2 * static_cast<int>(block.size());
  const std::vector<Registers> written = written_at_ends(program);
  RangeBuilder builder(program.register_count(), end);
  for (size_t block = live.size(); block-- > 0;) {
    live[block].keep_only(written[block]);
    builder.add_block(program.blocks[block], live[block]);
  }
  return builder.finish();
}

} // namespace amdgpu
