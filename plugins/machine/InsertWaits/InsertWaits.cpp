// Waits for each memory operation where its result is first needed.
//
// Vector memory operations complete in order, and so do LDS operations. So for each place that one
// is still to write, it is enough to know how many of its kind have followed: its age. Where paths
// meet, the smaller age holds. Scalar loads complete in any order, and can only be drained.
#include <wavesmith/draft/amdgpu/kernel_code.hpp>
#include <wavesmith/plugin.hpp>

#include <bitset>

namespace amdgpu {
namespace {

// The places are the real registers, then one that every LDS operation touches, then the slots.
constexpr int any_lds = first_virtual;
constexpr int first_slot = any_lds + 1;

/// The age of each place that is still to be written. Few are at any time.
using Ages = std::vector<std::pair<int, int>>;

class Counter {
public:
  /// `most` is the largest count that a wait can hold.
  Counter(size_t places, int most) : stamps_(places), most_(most) {}

  void start(const Ages& ages) {
    for (const int place : touched_)
      stamps_[place] = 0;
    touched_.clear();
    issued_ = idle;
    done_ = 0;
    for (const auto& [place, age] : ages)
      stamp(place, idle - age);
  }

  /// All the places that may be pending.
  const std::vector<int>& touched() const { return touched_; }

  /// The count to wait for before these places are touched.
  int count_for(int first, int count) const {
    int newest = 0;
    for (int place = first; place < first + count; ++place)
      newest = std::max(newest, stamps_[place]);
    return newest > done_ ? std::min(issued_ - newest, most_) : idle;
  }

  void wait(int count) {
    if (count != idle)
      done_ = std::max(done_, issued_ - count);
  }
  void issue() { ++issued_; }
  /// Notes that the operation just issued touches these places.
  void touch(int first, int count) {
    for (int place = first; place < first + count; ++place)
      stamp(place, issued_);
  }

  /// Returns whether that changed `ages`, which are in order of place.
  bool merge_into(Ages& ages) const {
    bool changed = false;
    const auto known = std::ssize(ages);
    for (const int place : touched_) {
      const int age = count_for(place, 1);
      if (age == idle)
        continue;
      const auto entry = std::lower_bound(ages.begin(), ages.begin() + known, std::pair(place, 0));
      if (entry == ages.begin() + known || entry->first != place)
        ages.emplace_back(place, age);
      else if (age < entry->second)
        entry->second = age;
      else
        continue;
      changed = true;
    }
    if (std::ssize(ages) != known)
      std::ranges::sort(ages);
    return changed;
  }

private:
  void stamp(int place, int time) {
    if (std::exchange(stamps_[place], time) == 0)
      touched_.push_back(place);
  }

  std::vector<int> stamps_;
  std::vector<int> touched_;
  int most_;
  int issued_ = idle;
  int done_ = 0;
};

using Registers = std::bitset<first_virtual>;

/// The registers whose values may still be read, at the start of each block.
std::vector<Registers> live_at_starts(const Program& program) {
  std::vector<Registers> read_first(program.blocks.size());
  std::vector<Registers> written = read_first;
  for (size_t block = 0; block < written.size(); ++block)
    for (const Instruction& instruction : program.blocks[block]) {
      instruction.for_each_read([&](Operand source) {
        for (int i = source.value; i < source.end(); ++i)
          read_first[block][i] = read_first[block][i] || !written[block][i];
      });
      for (const Operand result : instruction.results())
        for (int i = result.value; i < result.end(); ++i)
          written[block].set(i);
    }
  std::vector<Registers> live = read_first;
  for (std::vector<Registers> before; before != live;) {
    before = live;
    for (size_t block = live.size(); block-- > 0;)
      program.for_each_successor(block,
                                 [&](size_t next) { live[block] |= live[next] & ~written[block]; });
  }
  return live;
}

bool is_signal(const Instruction& instruction) {
  return instruction.has(unlisted) &&
         info_of(instruction.opcode).name.starts_with("s_barrier_signal");
}

struct Pending {
  Ages vm;
  Ages lgkm;
  Ages x; ///< of the registers that accesses read; empty unless those are replayed
};

/// Follows the counters through one block after another.
class Scoreboard {
public:
  Scoreboard(size_t places, const Processor& processor)
      : family_(processor.family), replays_(processor.replays_accesses), vm_(places, idle - 1),
        lgkm_(places, family_.most_lds_count), x_(places, idle - 1) {}

  Block with_waits(const Block& block, const Pending& start, const Registers& live) {
    vm_.start(start.vm);
    lgkm_.start(start.lgkm);
    x_.start(start.x);
    scalar_addresses_.reset();
    scalar_loads_.reset();
    Block result;
    result.reserve(block.size() + block.size() / 4);
    wait(counts_for_unwanted(live), result);
    for (const Instruction& instruction : block) {
      wait(instruction.opcode == s_waitcnt ? Counts::of(instruction) : counts_before(instruction),
           result);
      if (instruction.opcode != await && instruction.opcode != s_waitcnt)
        result.push_back(instruction);
      issue(instruction);
    }
    // A scalar load left in flight would turn every counted LDS wait after it into a drain.
    if (scalar_loads_.any() && result.back().opcode != s_endpgm)
      wait({.km = 0}, result);
    return result;
  }

  bool merge_into(Pending& next) const {
    return std::ranges::max(
        {vm_.merge_into(next.vm), lgkm_.merge_into(next.lgkm), x_.merge_into(next.x)});
  }

private:
  /// A path that skips a load's reader, as when a prefetching loop does not run, ends the load
  /// here. Otherwise every later path would wait wherever its registers are reused.
  Counts counts_for_unwanted(const Registers& live) const {
    const auto count_in = [&](const Counter& counter) {
      int count = idle;
      for (const int place : counter.touched())
        if (place >= first_vector && place < first_virtual && !live[place])
          count = std::min(count, counter.count_for(place, 1));
      return count;
    };
    return {count_in(vm_), count_in(lgkm_)};
  }

  Counts counts_before(const Instruction& instruction) const {
    Counts counts;
    const auto need = [&](Operand operand) {
      if (operand.file == File::scalar) {
        for (int i = operand.value; i < operand.end(); ++i)
          counts.km = scalar_loads_[i] ? 0 : counts.km;
        return;
      }
      counts.vm = std::min(counts.vm, vm_.count_for(operand.value, operand.count));
      counts.lgkm = std::min(counts.lgkm, lgkm_.count_for(operand.value, operand.count));
    };
    instruction.for_each_read(need);
    instruction.for_each_write(need);

    if (replays_)
      counts.x = count_before_overwriting(instruction);

    const auto [slot, slots] = instruction.slots;
    if (instruction.opcode == await)
      counts.vm = vm_.count_for(first_slot + slot, slots);
    if (instruction.opcode == s_barrier || is_signal(instruction))
      counts.lgkm = lgkm_.count_for(any_lds, 1);
    // A direct load could overtake this wave's own reads and writes of the slot.
    if (instruction.has(fills_lds))
      counts.lgkm = std::min(counts.lgkm, lgkm_.count_for(first_slot + slot, slots));
    const bool is_muddled = counts.lgkm != idle && !family_.splits_waits;
    if ((is_muddled || instruction.has(branches)) && scalar_loads_.any())
      counts.km = 0;
    return counts;
  }

  /// Vector accesses are translated in order, and scalar loads in any.
  int count_before_overwriting(const Instruction& instruction) const {
    int count = idle;
    for (const Operand result : instruction.results()) {
      if (instruction.format() != Format::vmem)
        count = std::min(count, x_.count_for(result.value, result.count));
      for (int i = result.value; i < std::min(result.end(), first_vector); ++i)
        count = scalar_addresses_[i] ? 0 : count;
    }
    return count;
  }

  void note_sources(const Instruction& access) {
    if (access.format() == Format::vmem) {
      x_.issue();
      x_.touch(exec.value, exec.count);
    }
    access.for_each_read([&](Operand source) {
      if (access.format() == Format::vmem)
        x_.touch(source.value, source.count);
      else if (access.format() == Format::smem && source.file == File::scalar)
        for (int i = source.value; i < source.end(); ++i)
          scalar_addresses_.set(i);
    });
  }

  void wait(Counts counts, Block& block) {
    if (counts.is_idle())
      return;
    counts = counts.on(family_);
    vm_.wait(counts.vm);
    lgkm_.wait(counts.lgkm);
    x_.wait(counts.x);
    if (counts.x == 0 || counts.km == 0)
      scalar_addresses_.reset();
    if ((family_.splits_waits ? counts.km : counts.lgkm) == 0)
      scalar_loads_.reset();
    block.push_back(counts.instruction());
  }

  void issue(const Instruction& instruction) {
    if (replays_)
      note_sources(instruction);
    if (instruction.format() == Format::smem)
      for (int i = instruction.operands[0].value; i < instruction.operands[0].end(); ++i)
        scalar_loads_.set(i);
    if (!is_counted(instruction, family_))
      return;
    Counter& counter = instruction.format() == Format::ds ? lgkm_ : vm_;
    counter.issue();
    counter.touch(any_lds, 1);
    counter.touch(first_slot + instruction.slots.first, instruction.slots.count);
    for (const Operand result : instruction.results())
      counter.touch(result.value, result.count);
  }

  const Family& family_;
  bool replays_;
  Counter vm_;
  Counter lgkm_;
  Counter x_;
  std::bitset<first_vector> scalar_addresses_;
  std::bitset<first_vector> scalar_loads_;
};

void insert_waits(Program& program, const Processor& processor) {
  const size_t count = program.blocks.size();
  std::vector<Pending> starts(count);
  Scoreboard scoreboard(first_slot + program.lds_slots, processor);
  const std::vector<Registers> live = live_at_starts(program);
  std::vector<Block> results(count);
  program.until_settled([&](size_t block, const auto& revisit) {
    results[block] = scoreboard.with_waits(program.blocks[block], starts[block], live[block]);
    program.for_each_successor(block, [&](size_t next) {
      if (scoreboard.merge_into(starts[next]))
        revisit(next);
    });
  });
  program.blocks = std::move(results);
}

void apply(wavesmith::Graph graph) {
  for (const wavesmith::Op kernel : graph.ops("Kernel")) {
    KernelCode code = KernelCode::of(kernel);
    code.require_real_registers();
    insert_waits(code.program, processor_of(graph));
    code.save();
  }
}

} // namespace
} // namespace amdgpu

WAVESMITH_PLUGIN(.name = "InsertWaits", .version = "1.0",
                 .summary = "Waits for each memory operation where its result is first needed",
                 .role = WS_MACHINE_PASS, .needs = "allocated", .establishes = "waits_inserted",
                 .apply = wavesmith::entry<amdgpu::apply>)
