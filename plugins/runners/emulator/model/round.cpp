#include "model/round.hpp"

namespace emulator::model {
namespace {

// Whether a skip is of some inner loop, within the steady iterations of this one.
bool is_nested(const Skip& skip, const Loop& loop) {
  const auto [first, last] = loop.steady();
  return skip.from >= loop.starts[first] && skip.to < loop.starts[last] &&
         !std::ranges::binary_search(loop.starts, skip.to);
}

// The instructions that a workgroup runs for each of its leader's, in their main loops.
double breadth(const Trace& trace) {
  const auto length = [](const WaveTrace& wave) {
    return wave.main_loop ? double(wave.main_loop->starts.back() - wave.main_loop->starts[0]) : 0.0;
  };
  double sum = 0;
  for (const WaveTrace& wave : trace.waves)
    sum += length(wave);
  const double own = length(trace.waves[trace.leader]);
  return own > 0 ? sum / own : double(trace.waves.size());
}

// One simulation, with the iterations that the trace leaves out put back.
class Run {
public:
  Run(const Request& request, const Trace& trace, const Load& load)
      : leader_(trace.waves[trace.leader]), breadth_(breadth(trace)), load_(load),
        simds_(request.parameters.simds),
        outcome_(simulate(request.parameters, trace, load, marks(), request.timeline)) {
    for (const Skip& skip : leader_.skips) {
      const Tally inner = skipped_before(skip.to) - skipped_before(skip.from);
      skipped_.push_back(skipped_before(skip.to) +
                         (own_part(skip.from, skip.to) + inner) * double(skip.times));
    }
  }

  const Outcome& outcome() const { return outcome_; }
  double elapsed(const Tally& tally) const { return tally.sum() / simds_; }

  // Of `rounds` sets of resident workgroups. Those that were not simulated repeat the last but one.
  Tally total(u64 rounds) const {
    const std::vector<Tally>& ends = outcome_.ends;
    const size_t simulated = ends.size() / load_.resident;
    const Tally repeated =
        simulated == 1 ? ends.back() : ends[2 * load_.resident - 1] - ends[load_.resident - 1];
    return ends.back() + repeated * double(rounds - simulated) +
           skipped_before(leader_.steps.size()) * double(rounds * load_.resident);
  }

  // Of a steady iteration by each resident workgroup.
  Tally iteration(const Loop& loop) const {
    const auto [first, last] = loop.steady();
    Tally tally = own_part(loop.starts[first], loop.starts[last]);
    for (const Skip& skip : leader_.skips)
      if (is_nested(skip, loop))
        tally += skipped_before(skip.to) - skipped_before(skip.to - 1);
    return tally * (load_.resident / double(last - first));
  }

  // The cycle at which the first workgroup reaches a mark, or its end.
  double cycle_at(size_t step) const {
    const Tally& tally =
        step < leader_.steps.size() ? outcome_.marks.at(step).tally : outcome_.first_end;
    return elapsed(tally + skipped_before(step) * load_.resident);
  }

private:
  // What the leader's steps between two marks, and the like of them in the other waves, cost the
  // compute unit. Waves may run at different speeds, so this goes by the instructions issued.
  Tally own_part(size_t from, size_t to) const {
    const Reading& first = outcome_.marks.at(from);
    const Reading& last = outcome_.marks.at(to);
    return (last.tally - first.tally) *
           (breadth_ * double(to - from) / double(last.issued - first.issued));
  }

  std::vector<size_t> marks() const {
    std::vector<size_t> steps;
    for (const Skip& skip : leader_.skips)
      steps.insert(steps.end(), {skip.from, skip.to});
    if (const std::optional<Loop>& loop = leader_.main_loop) {
      const auto [first, last] = loop->steady();
      steps.insert(steps.end(),
                   {loop->starts[0], loop->starts[first], loop->starts[last], loop->end});
    }
    return steps;
  }

  // What one workgroup's skips up to this step cost the compute unit.
  Tally skipped_before(size_t step) const {
    const std::span known = std::span(leader_.skips).first(skipped_.size());
    const size_t count = std::ranges::upper_bound(known, step, {}, &Skip::to) - known.begin();
    return count == 0 ? Tally{} : skipped_[count - 1];
  }

  const WaveTrace& leader_;
  double breadth_;
  Load load_;
  u32 simds_;
  Outcome outcome_;
  std::vector<Tally> skipped_; // running sums
};

// Calls `visit(step, weight)` so that the weights make up one steady iteration.
template <class Visit> void average(const WaveTrace& wave, const Loop& loop, const Visit& visit) {
  const auto [first, last] = loop.steady();
  const size_t begin = loop.starts[first];
  std::vector weights(loop.starts[last] - begin, 1.0 / double(last - first));
  for (const Skip& skip : wave.skips)
    for (size_t i = skip.from; i < skip.to && is_nested(skip, loop); ++i)
      weights[i - begin] *= double(1 + skip.times);
  for (size_t i = 0; i < weights.size(); ++i)
    visit(wave.steps[begin + i], weights[i]);
}

LoopTiming time_loop(const Trace& trace, const Loop& loop, const Run& run) {
  const WaveTrace& leader = trace.waves[trace.leader];
  const Tally tally = run.iteration(loop);
  LoopTiming timing{loop.head, loop.iterations, run.elapsed(tally), tally};
  average(leader, loop, [&](const Step& step, double weight) {
    timing.executed[size_t(step.instruction->counted_as)] += weight;
  });
  for (const WaveTrace& wave : trace.waves)
    if (wave.main_loop)
      average(wave, *wave.main_loop, [&](const Step& step, double weight) {
        timing.conflict_cycles += weight * step.demand.conflict_cycles;
      });
  const size_t steady = loop.steady().first;
  const size_t next = steady + 1 < loop.starts.size() ? loop.starts[steady + 1] : loop.end;
  for (size_t i = loop.starts[steady]; i < next; ++i)
    timing.listing.emplace_back(leader.steps[i].instruction->text);
  const double begin = run.cycle_at(loop.starts[0]);
  const double end = run.cycle_at(loop.end);
  timing.phases = {begin, end - begin, run.cycle_at(leader.steps.size()) - end};
  return timing;
}

} // namespace

Round time_round(const Request& request, const Trace& trace, const Supply& supply, u32 resident,
                 u64 rounds) {
  // Workgroups that share a compute unit drift apart, so it takes three rounds to see a typical
  // one. Long ones have drifted within one.
  constexpr size_t most_steps = 300'000;
  const bool repeats = resident > 1 && resident * trace.step_count() < most_steps;
  const u32 simulated = repeats ? std::min<u64>(rounds, 3) : 1;
  const Run run(request, trace, {resident, resident * simulated, supply});
  Round round{run.total(rounds) * (1 / double(rounds)), {}, run.outcome().events};
  round.cycles = run.elapsed(round.tally);
  if (const std::optional<Loop>& loop = trace.waves[trace.leader].main_loop)
    round.loop = time_loop(trace, *loop, run);
  return round;
}

} // namespace emulator::model
