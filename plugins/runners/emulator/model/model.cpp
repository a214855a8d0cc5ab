#include "model/model.hpp"

#include "machine/placement.hpp"

namespace emulator::model {
namespace {

TensorRange range_of(const ws_run& run, const ws_tensor& tensor, u64 allocation) {
  TensorRange range{tensor.name,
                    {allocation + tensor.offset, span_of(tensor)},
                    double(tensor.row_bytes),
                    may_change(run, tensor)};
  for (u32 i = 0; i < tensor.outer_rank; ++i)
    range.bytes *= double(tensor.outer_sizes[i]);
  range.bytes = std::min(range.bytes, double(range.extent.bytes)); // rows may overlap
  range.has_contents = !range.is_output && run.allocations[tensor.allocation].data != nullptr;
  return range;
}

std::vector<Study> study_launches(Call& call, Request& request) {
  for (const ws_tensor& tensor : std::span(call.run.tensors, call.run.tensor_count))
    request.tensors.push_back(range_of(call.run, tensor, call.addresses.at(tensor.allocation)));
  std::vector<Study> studies;
  for (const ws_launch& launch : call.launches) {
    const Dispatch dispatch(call.object, call.program,
                            GlobalMemory(call.run, call.addresses).inputs_only(), launch);
    if (dispatch.workgroup_count() == 0)
      continue;
    const Study& study = studies.emplace_back(dispatch, request);
    for (size_t i = 0; i < request.tensors.size(); ++i)
      request.tensors[i].is_fresh |= study.streams[stream_of(i, true)].bytes > 0;
  }
  return studies;
}

// The device changes its clock far more slowly than it runs a call, so all launches share one.
CallTiming time_studied(std::span<const Study> studies, const Request& request) {
  const Parameters& parameters = request.parameters;
  const double gaps = double(studies.size()) * parameters.launch_gap;
  Activity activity;
  for (const Study& study : studies)
    activity += study.activity;
  CallTiming call;
  double running = 0;
  call.pace = sustained_pace(activity, parameters, [&](double clock) {
    call.launches.clear();
    running = 0;
    for (const Study& study : studies)
      running += call.launches.emplace_back(time_launch(study, request, clock)).cycles;
    return gaps + running;
  });
  const double simds = double(parameters.simds) * parameters.compute_units;
  for (LaunchTiming& launch : call.launches) {
    launch.cycles *= (call.pace.cycles - gaps) / running;
    call.tally += launch.tally;
  }
  call.tally[Stall::launch_gap] += gaps * simds;
  call.tally[Stall::power] = std::max(call.pace.cycles * simds - call.tally.sum(), 0.0);
  return call;
}

} // namespace

const LaunchTiming* CallTiming::longest() const {
  return launches.empty() ? nullptr
                          : &*std::ranges::max_element(launches, {}, &LaunchTiming::cycles);
}

CallTiming time_call(Call& call, Request request) {
  const std::vector<Study> studies = study_launches(call, request);
  return time_studied(studies, request);
}

} // namespace emulator::model
