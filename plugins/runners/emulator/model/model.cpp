#include "model/model.hpp"

#include <cmath>

namespace emulator::model {
namespace {

using wavesmith::Fields;

TensorRange range_of(const ws_tensor& tensor, u64 allocation) {
  TensorRange range{{allocation + tensor.offset, tensor.row_bytes}, double(tensor.row_bytes)};
  for (u32 i = 0; i < tensor.outer_rank; ++i) {
    range.extent.bytes += (tensor.outer_sizes[i] - 1) * tensor.outer_strides[i];
    range.bytes *= double(tensor.outer_sizes[i]);
  }
  range.bytes = std::min(range.bytes, double(range.extent.bytes)); // rows may overlap
  return range;
}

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
  return {{"symbol", launch.symbol},
          {"cycles", whole(launch.cycles())},
          {"bound", launch.memory_cycles > launch.compute_cycles ? "bandwidth" : "compute_unit"},
          {"workgroups", launch.workgroups},
          {"rounds", rounded(launch.rounds, 2)},
          {"memory_bytes", whole(launch.memory_bytes)}};
}

} // namespace

std::vector<LaunchTiming> time_call(Call& call, Request request) {
  for (const ws_tensor& tensor : std::span(call.run.tensors, call.run.tensor_count))
    request.tensors.push_back(range_of(tensor, call.addresses.at(tensor.allocation)));
  std::vector<LaunchTiming> timings;
  for (const ws_launch& launch : call.launches) {
    const Dispatch dispatch(call.object, call.program, {}, launch);
    if (dispatch.workgroup_count() != 0)
      timings.push_back(time_launch(dispatch, request));
  }
  return timings;
}

Fields describe(const std::vector<LaunchTiming>& launches, const Parameters& parameters) {
  const double simds = double(simd_count) * parameters.compute_units;
  Tally tally;
  std::vector<Fields> each;
  for (const LaunchTiming& launch : launches) {
    tally += launch.tally;
    tally[Stall::launch_gap] += each.empty() ? 0 : parameters.launch_gap * simds;
    each.push_back(describe_launch(launch));
  }
  const auto longest = std::ranges::max_element(launches, {}, &LaunchTiming::cycles);
  const LoopTiming* loop = longest != launches.end() && longest->loop ? &*longest->loop : nullptr;
  const double cycles = tally.sum() / simds;
  Fields fields{
      {"modelled", true},
      {"cycles", whole(cycles)},
      {"microseconds", rounded(cycles / parameters.clock_mhz, 2)},
      {"seconds", cycles / parameters.clock_mhz / 1e6},
      {"loop_matrix_busy", loop != nullptr ? rounded(loop->tally.share(Stall::matrix), 4) : 0.0},
      {"kernel_matrix_busy", rounded(tally.share(Stall::matrix), 4)},
      {"idle", idle_shares(tally)},
      {"launches", each}};
  if (longest != launches.end())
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
