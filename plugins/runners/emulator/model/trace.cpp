#include "model/trace.hpp"

#include "machine/wave.hpp"
#include "model/catalogue.hpp"
#include "model/stride.hpp"

#include <algorithm>
#include <map>
#include <valarray>

namespace emulator::model {
namespace {

// Sums over a wave's path, skipped iterations included: instructions, matrix instructions, and then
// the bytes of Trace::bytes.
using Totals = std::valarray<double>;
enum : size_t { all_steps, matrix_steps, first_tensor };

// A multiple of every likely number of buffers that a loop rotates through.
constexpr size_t long_stride = 12;
// Workgroups that start together take about this many iterations to find their steady distance.
constexpr size_t warm_up = 38;

// What all the visits to a loop have done: the first two totals, then the iterations.
using Work = std::array<double, 3>;
constexpr size_t iterations_done = 2;

// A wave's state at the start of a stride.
struct Sample {
  size_t step;
  size_t gap;
  Totals totals;
  Snapshot registers;
  std::map<u64, Work> loops;
};

// One visit to a loop, which a backward branch closes.
struct Visit {
  Loop loop;
  std::array<double, 2> entered; // the first two totals
  size_t stride = long_stride;   // in iterations
  std::vector<Sample> samples;   // the last three at most
};

// All the visits to a loop.
struct LoopRecord {
  std::optional<Visit> current;
  Loop longest{};
  Work work{};
};

// What the waves of a workgroup share while they are followed.
struct Context {
  const Parameters& parameters;
  std::span<const Extent> tensors;
  Catalogue catalogue;
  u64 limit;
  u64 executed = 0;
};

// Waves exchange nothing but data, so each can run by itself, through its barriers.
class Follower {
public:
  Follower(Wave& wave, Context& context)
      : wave_(wave), context_(context), vgprs_(wave.group.dispatch.kernel.descriptor.vgprs()),
        totals_(first_tensor + 2 * context.tensors.size()) {
    wave.group.dispatch.start(wave, {});
    // Uninitialised values would only send instructions down their slow paths.
    for (u32 number = 1; number < reg::first_sgpr; ++number)
      wave.registers.write(number, {}, all_lanes);
  }

  // Runs to the end, which gives 0, or to where it could skip some strides of a loop.
  u64 run() {
    Footprint footprint{context_.parameters.line_bytes, context_.parameters.sector_bytes};
    wave_.footprint = &footprint;
    u64 strides = 0;
    while (strides == 0 && wave_.status != Status::ended) {
      footprint.demand = {};
      const Instruction& instruction = fetch(wave_);
      step(instruction, footprint);
      if (wave_.pc <= instruction.offset && instruction.writes.empty())
        strides = close_iteration(instruction.offset);
    }
    wave_.footprint = nullptr;
    return strides;
  }

  // Skips from where `run` stopped.
  void skip(u64 strides) {
    const std::vector<Sample> samples = std::exchange(paused_->samples, {});
    advance(wave_.registers, vgprs_, samples[0].registers, samples[1].registers, strides);
    totals_ += (totals_ - samples[1].totals) * double(strides);
    for (const auto& [branch, before] : samples[1].loops)
      for (size_t i = 0; i < before.size(); ++i)
        loops_[branch].work[i] += (loops_[branch].work[i] - before[i]) * double(strides);
    paused_->entered = {totals_[all_steps], totals_[matrix_steps]};
    paused_->loop.iterations += strides * paused_->stride;
    trace_.skips.push_back({samples[1].step, trace_.steps.size(), strides});
  }

  const Totals& totals() const { return totals_; }

  // The main loop is the one with most iterations, of those that do at least half as much matrix
  // work as any other does. Without matrix work, all instructions count.
  WaveTrace finish() {
    const size_t measure = totals_[matrix_steps] > 0 ? matrix_steps : all_steps;
    double most = 0;
    for (auto& [branch, record] : loops_) {
      leave(branch, record);
      most = std::max(most, record.work[measure]);
    }
    double iterations = 0;
    for (const auto& [branch, record] : loops_)
      if (most > 0 && 2 * record.work[measure] >= most &&
          record.work[iterations_done] > iterations) {
        iterations = record.work[iterations_done];
        trace_.main_loop = record.longest;
      }
    return std::move(trace_);
  }

private:
  void step(const Instruction& instruction, const Footprint& footprint) {
    if (++context_.executed > context_.limit)
      refuse("the timing model followed {} for {} instructions, as far as {}, and found neither an "
             "end nor a loop that it can count; it takes all loaded data to be zero",
             wave_.group.dispatch.kernel.name, context_.limit, instruction.describe());
    const Entry& entry = context_.catalogue[instruction];
    if (!entry.compared.empty())
      gaps_.push_back(first_lane(entry.compared[0]) - first_lane(entry.compared[1]));
    const u64 next = wave_.pc;
    const bool indexed = wave_.indexing && instruction.unit == Unit::vector; // moves only data
    if (entry.op != Op::matrix && !indexed)
      instruction.execute(wave_);
    trace_.steps.push_back({&instruction, entry.op,
                            wave_.pc != next ? context_.parameters.taken_branch : entry.cycles,
                            footprint.demand});
    totals_[all_steps] += 1;
    totals_[matrix_steps] += double(entry.op == Op::matrix);
    if (footprint.demand.sectors == 0 || footprint.demand.scratch)
      return;
    for (size_t i = 0; i < context_.tensors.size(); ++i)
      if (footprint.address - context_.tensors[i].first < context_.tensors[i].bytes)
        totals_[first_tensor + 2 * i + size_t(entry.op == Op::store)] +=
            footprint.demand.sectors * footprint.sector_bytes;
  }

  u32 first_lane(const Operand& operand) const {
    return operand.is_vector() ? wave_.registers.row(operand.first)[0]
                               : wave_.registers.scalar(operand).value;
  }

  // The first iteration is known to be one only when its backward branch is taken.
  std::optional<Visit> enter(size_t stride) const {
    Visit visit{
        {.head = wave_.pc, .iterations = 1}, {totals_[all_steps], totals_[matrix_steps]}, stride};
    for (size_t i = trace_.steps.size(); i-- > 0;) {
      visit.entered[all_steps] -= 1;
      visit.entered[matrix_steps] -= double(trace_.steps[i].op == Op::matrix);
      if (trace_.steps[i].instruction->offset == wave_.pc) {
        visit.loop.starts = {i};
        return visit;
      }
    }
    return std::nullopt;
  }

  void leave(u64 branch, LoopRecord& record) const {
    if (!record.current)
      return;
    Loop& loop = record.current->loop;
    const auto outside = [&](const Step& step) {
      return step.instruction->offset < loop.head || step.instruction->offset > branch;
    };
    const auto begin = trace_.steps.begin();
    loop.end = std::find_if(begin + i64(loop.starts.back()), trace_.steps.end(), outside) - begin;
    if (loop.iterations > record.longest.iterations)
      record.longest = std::move(loop);
    record.current.reset();
  }

  // Returns whether the loop that ends at `branch` has any.
  bool leave_inner_loops(u64 branch) {
    bool found = false;
    for (auto inner = loops_.lower_bound(wave_.pc); inner != loops_.end() && inner->first < branch;
         ++inner)
      if (const auto& visit = inner->second.current; visit && visit->loop.head > wave_.pc) {
        leave(inner->first, inner->second);
        found = true;
      }
    return found;
  }

  // Called when the wave has jumped back from `branch`. Returns the strides that it could skip.
  u64 close_iteration(u64 branch) {
    const bool is_outer = leave_inner_loops(branch);
    LoopRecord& record = loops_[branch];
    // The work of nested loops multiplies, so they try short strides first.
    if (!record.current)
      record.current = enter(is_outer ? 1 : record.work[iterations_done] > 0 ? 2 : long_stride);
    if (!record.current)
      return 0;
    Visit& visit = *record.current;
    visit.loop.starts.push_back(trace_.steps.size());
    ++visit.loop.iterations;
    ++record.work[iterations_done];
    for (const size_t i : {all_steps, matrix_steps})
      record.work[i] += totals_[i] - std::exchange(visit.entered[i], totals_[i]);
    const size_t done = visit.loop.starts.size() - 1;
    if (done == long_stride && std::exchange(visit.stride, long_stride) != long_stride)
      visit.samples.clear();
    const size_t first = visit.stride == long_stride ? warm_up : 2;
    return done >= first && (done - first) % visit.stride == 0 ? sample(visit) : 0;
  }

  u64 sample(Visit& visit) {
    std::vector<Sample>& samples = visit.samples;
    if (samples.size() == 3)
      samples.erase(samples.begin());
    samples.push_back(
        {trace_.steps.size(), gaps_.size(), totals_, snapshot(wave_.registers, vgprs_)});
    for (const auto& [branch, record] : loops_)
      samples.back().loops[branch] = record.work;
    if (samples.size() < 3)
      return 0;
    const auto stride = [&](const auto& items, size_t Sample::* position, size_t i) {
      return std::span(items).first(samples[i + 1].*position).subspan(samples[i].*position);
    };
    if (!std::ranges::equal(stride(trace_.steps, &Sample::step, 0),
                            stride(trace_.steps, &Sample::step, 1), {}, &Step::instruction,
                            &Step::instruction))
      return 0;
    paused_ = &visit;
    return strides_ahead(stride(gaps_, &Sample::gap, 0), stride(gaps_, &Sample::gap, 1));
  }

  Wave& wave_;
  Context& context_;
  u32 vgprs_;
  WaveTrace trace_;
  Totals totals_;
  std::vector<u32> gaps_;
  std::map<u64, LoopRecord> loops_; // by the offset of the backward branch
  Visit* paused_ = nullptr;
};

} // namespace

std::pair<size_t, size_t> Loop::steady() const {
  const size_t whole = starts.size() - 1;
  const size_t last = whole - std::min<size_t>(whole / 4, 3);
  const size_t count = last - last / 2;
  return {last - (count > 2 ? count / 2 * 2 : count), last};
}

Trace follow_workgroup(const Dispatch& dispatch, const Parameters& parameters,
                       std::span<const Extent> tensors, u64 limit) {
  const Workgroup group(dispatch);
  Context context{parameters, tensors, Catalogue(parameters), limit};
  std::vector<Follower> followers;
  followers.reserve(group.waves.size());
  for (const auto& wave : group.waves)
    followers.emplace_back(*wave, context);
  // All skip equally far, so that their barriers still pair up.
  for (bool running = true; running;) {
    std::vector<Follower*> paused;
    u64 strides = ~u64{0};
    for (Follower& follower : followers)
      if (const u64 ahead = follower.run(); ahead != 0) {
        paused.push_back(&follower);
        strides = std::min(strides, ahead);
      }
    for (Follower* follower : paused)
      follower->skip(strides);
    running = !paused.empty();
  }

  Trace trace{.bytes = std::vector<double>(2 * tensors.size())};
  for (Follower& follower : followers) {
    // A few instructions more, such as a barrier that sets two groups apart, make no leader.
    if (follower.totals()[all_steps] > 1.25 * followers[trace.leader].totals()[all_steps])
      trace.leader = trace.waves.size();
    for (size_t i = 0; i < trace.bytes.size(); ++i)
      trace.bytes[i] += follower.totals()[first_tensor + i];
    trace.waves.push_back(follower.finish());
  }
  return trace;
}

} // namespace emulator::model
