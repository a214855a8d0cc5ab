#include "model/report.hpp"

#include <cmath>

namespace emulator::model {
namespace {

using wavesmith::Fields;

i64 whole(double value) { return std::llround(std::min(value, 0x1p62)); }

double rounded(double value, int digits) {
  return std::round(value * std::pow(10, digits)) / std::pow(10, digits);
}

// Shares of all cycles, for each cause that has any.
Fields idle_shares(const Tally& tally) {
  Fields shares;
  for (size_t i = size_t(Stall::matrix) + 1; i < stall_names.size(); ++i)
    if (const double share = rounded(tally.share(Stall(i)), 4); share > 0)
      shares.emplace_back(stall_names[i], share);
  return shares;
}

Fields describe_loop(const LoopTiming& loop) {
  Fields executed;
  for (size_t i = 0; i < class_names.size(); ++i)
    executed.emplace_back(class_names[i], rounded(loop.executed[i], 2));
  return {{"offset", loop.offset},
          {"iterations", loop.iterations},
          {"cycles_per_iteration", rounded(loop.cycles, 1)},
          {"lds_conflict_cycles", rounded(loop.conflict_cycles, 2)},
          {"executed", executed},
          {"idle", idle_shares(loop.tally)}};
}

Fields describe_launch(const LaunchTiming& launch) {
  const Activity& activity = launch.activity;
  return {{"symbol", launch.symbol},
          {"cycles", whole(launch.cycles)},
          {"bound", launch.is_bound_by_bandwidth ? "bandwidth" : "compute_unit"},
          {"workgroups", launch.workgroups},
          {"sampled_workgroups", launch.sampled},
          {"rounds", rounded(launch.rounds, 2)},
          {"tail", rounded(launch.tail, 4)},
          {"l2_hit_rate",
           activity.l2_bytes > 0 ? rounded(1 - activity.missed_bytes / activity.l2_bytes, 4) : 0.0},
          {"memory_bytes", whole(activity.memory_bytes)}};
}

} // namespace

Fields describe(const CallTiming& call, const Parameters& parameters) {
  std::vector<Fields> each(call.launches.size());
  std::ranges::transform(call.launches, each.begin(), describe_launch);
  const LaunchTiming* longest = call.longest();
  const LoopTiming* loop = longest != nullptr && longest->loop ? &*longest->loop : nullptr;
  const double cycles = call.pace.cycles;
  const Tally& tally = call.tally;
  Fields fields{
      {"modelled", true},
      {"cycles", whole(cycles)},
      {"microseconds", rounded(cycles / parameters.clock_mhz, 2)},
      {"seconds", cycles / parameters.clock_mhz / 1e6},
      {"clock_mhz", whole(call.pace.clock * parameters.clock_mhz)},
      {"loop_matrix_busy", loop != nullptr ? rounded(loop->tally.share(Stall::matrix), 4) : 0.0},
      {"kernel_matrix_busy", rounded(tally.share(Stall::matrix), 4)},
      {"idle", idle_shares(tally)},
      {"launches", each}};
  if (longest != nullptr)
    fields.emplace_back("occupancy",
                        Fields{{"workgroups", longest->occupancy.workgroups},
                               {"waves", longest->occupancy.workgroups * longest->waves},
                               {"limited_by", longest->occupancy.limit},
                               {"resident_workgroups", longest->resident}});
  if (loop != nullptr) {
    fields.emplace_back("workgroup_cycles", Fields{{"before_loop", whole(loop->phases[0])},
                                                   {"in_loop", whole(loop->phases[1])},
                                                   {"after_loop", whole(loop->phases[2])}});
    fields.emplace_back("loop", describe_loop(*loop));
  }
  return fields;
}

} // namespace emulator::model
