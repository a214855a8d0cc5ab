#include "model/study.hpp"

#include <unordered_set>

namespace emulator::model {
namespace {

// A workgroup whose cost is this near a specimen's takes a time in proportion.
constexpr double alike = 0.03;

// Half of the launch's work is in workgroups that cost no more.
const Sampled& middle_of(std::span<const Sampled> by_cost) {
  double left = 0;
  for (const Sampled& sampled : by_cost)
    left += sampled.cost * double(sampled.count) / 2;
  const auto middle = std::ranges::find_if(by_cost, [&](const Sampled& sampled) {
    return (left -= sampled.cost * double(sampled.count)) <= 0;
  });
  return *std::ranges::lower_bound(by_cost, middle->cost, {}, &Sampled::cost);
}

u64 code_bytes_of(const Trace& trace) {
  std::unordered_set<const Instruction*> seen;
  u64 bytes = 0;
  for (const Step& step : trace.waves[trace.leader].steps)
    bytes += seen.insert(step.instruction).second ? step.instruction->bytes : 0;
  return bytes;
}

} // namespace

Occupancy occupancy_of(const Dispatch& dispatch, const Parameters& parameters) {
  const auto fitting = [&](u32 waves_per_simd) {
    return waves_per_simd * parameters.simds / dispatch.wave_count();
  };
  const u32 registers = dispatch.registers_taken();
  const u64 lds_bytes = round_up(dispatch.lds_bytes, parameters.lds_granule_bytes);
  const u32 by_registers = fitting(parameters.registers_per_simd / registers);
  const u32 by_lds = lds_bytes == 0 ? ~0U : parameters.lds_bytes / lds_bytes;
  const u32 by_waves = fitting(parameters.waves_per_simd);
  const u32 least = std::min({by_registers, by_lds, by_waves});
  if (least == 0)
    refuse("no workgroup of {} fits the target file's registers and LDS", dispatch.kernel.name);
  if (least == by_waves)
    return {least, "waves"};
  return {least, by_lds > least ? "registers" : by_registers > least ? "lds" : "registers and lds"};
}

Study::Study(const Dispatch& dispatch, const Request& request)
    : symbol(dispatch.kernel.name), workgroups(dispatch.workgroup_count()),
      waves(dispatch.wave_count()), occupancy(occupancy_of(dispatch, request.parameters)),
      units_on_die(request.parameters.compute_units / request.parameters.dies),
      slots(std::min(units_on_die * occupancy.workgroups,
                     round_up(workgroups, request.parameters.dies) / request.parameters.dies)),
      streams(2 * request.tensors.size()) {
  Tracer tracer(dispatch, request);
  survey = survey_grid(tracer, slots);
  choose_specimens(tracer);
  code_bytes = code_bytes_of(typical().trace);
  const Proxy proxy(typical().trace, streams.size(), request.parameters.line_bytes);
  const std::vector<Misses> misses = pass_through_l2(tracer, typical().trace, proxy, slots);
  for (size_t i = 0; i < streams.size(); ++i)
    streams[i].l2 = misses[i];
  measure_fill(tracer, proxy);
  count_activity();
  count_misses(request);
}

u32 Study::resident() const { return round_up(slots, units_on_die) / units_on_die; }

// The cheapest, the middle one and the dearest.
void Study::choose_specimens(Tracer& tracer) {
  std::vector<Sampled> all;
  for (const std::vector<Sampled>& die : survey.dies)
    all.insert(all.end(), die.begin(), die.end());
  std::ranges::sort(
      all, {}, [](const Sampled& sampled) { return std::pair(sampled.cost, sampled.position); });
  const Sampled& middle = middle_of(all);
  const Sampled& dearest = *std::ranges::lower_bound(all, all.back().cost, {}, &Sampled::cost);
  const auto add = [&](const Sampled& sampled) {
    specimens.push_back({sampled.cost, tracer.follow(sampled.position, Detail::timing)});
    pass_through_l1(specimens.back().trace, tracer.request.parameters, resident());
  };
  if (all.front().cost < (1 - alike) * middle.cost)
    add(all.front());
  typical_index = specimens.size();
  add(middle);
  if (dearest.cost > (1 + alike) * middle.cost)
    add(dearest);
}

std::array<double, 3> Study::blend(double cost) const {
  std::array<double, 3> shares{};
  const size_t above =
      std::ranges::lower_bound(specimens, cost, {}, &Specimen::cost) - specimens.begin();
  if (above == 0 || above == specimens.size()) {
    const size_t nearest = above == 0 ? 0 : above - 1;
    shares[nearest] = cost / specimens[nearest].cost;
  } else {
    shares[above] =
        (cost - specimens[above - 1].cost) / (specimens[above].cost - specimens[above - 1].cost);
    shares[above - 1] = 1 - shares[above];
  }
  return shares;
}

// Tiles at an edge may take the same path as the others, with some of their accesses masked.
void Study::measure_fill(Tracer& tracer, const Proxy& proxy) {
  constexpr u64 most_workgroups = 256;
  constexpr size_t most_steps = 100'000;
  std::vector<std::vector<double>> whole;
  whole.reserve(specimens.size());
  for (const Specimen& specimen : specimens)
    whole.push_back(stream_touches(specimen.trace, proxy.waves, streams.size()));
  std::vector<double> found(streams.size());
  std::vector<double> expected(streams.size());
  for (u64 i = 0, steps = 0; i < std::min(workgroups, most_workgroups) && steps < most_steps; ++i) {
    const u64 position = workgroups <= most_workgroups ? i : scattered(i, workgroups);
    const Trace trace = tracer.follow(position, Detail::addresses, proxy.waves);
    steps += trace.step_count();
    const std::vector<double> touches = stream_touches(trace, proxy.waves, streams.size());
    const std::array shares =
        blend(tracer.follow(position, Detail::path, 1U << survey.wave).waves[survey.wave].cost());
    for (size_t stream = 0; stream < streams.size(); ++stream) {
      found[stream] += touches[stream];
      for (size_t j = 0; j < specimens.size(); ++j)
        expected[stream] += shares[j] * whole[j][stream];
    }
  }
  for (size_t stream = 0; stream < streams.size(); ++stream)
    streams[stream].fill = expected[stream] > 0 ? found[stream] / expected[stream] : 1;
}

void Study::count_activity() {
  std::array<double, 3> counts{};
  for (const std::vector<Sampled>& die : survey.dies)
    for (const Sampled& sampled : die)
      std::ranges::transform(
          counts, blend(sampled.cost), counts.begin(),
          [&](double sum, double share) { return sum + share * double(sampled.count); });
  for (size_t i = 0; i < specimens.size(); ++i) {
    const std::vector<double> bytes = stream_bytes(specimens[i].trace, streams.size());
    for (size_t stream = 0; stream < streams.size(); ++stream)
      streams[stream].bytes += counts[i] * bytes[stream] * streams[stream].fill;
  }
  for (const Traffic& traffic : streams)
    activity.l2_bytes += traffic.bytes;
  // The matrix operands are taken to be the large streams.
  double fill = 1;
  for (size_t stream = 0; stream < streams.size(); ++stream)
    if (!is_written(stream) && 10 * streams[stream].bytes > activity.l2_bytes)
      fill = std::min(fill, streams[stream].fill);
  for (size_t i = 0; i < specimens.size(); ++i)
    activity.add(specimens[i].trace, counts[i], fill);
}

// Each byte of a tensor goes to or from memory once, unless an earlier launch left it in the last
// cache. That cache serves the other misses as far as it holds the tensors that are used again.
void Study::count_misses(const Request& request) {
  const double capacity = request.parameters.last_cache_bytes;
  const auto missed = [&](size_t stream) {
    return streams[stream].bytes * streams[stream].l2.missed;
  };
  double reused = 1;
  for (size_t stream = 0; stream < streams.size(); ++stream)
    if (const TensorRange& tensor = request.tensors[stream / 2];
        missed(stream) > 1.5 * tensor.bytes || (tensor.is_fresh && missed(stream) > 0))
      reused += tensor.bytes;
  const double held = std::min(1.0, capacity / reused);
  for (size_t stream = 0; stream < streams.size(); ++stream) {
    const TensorRange& tensor = request.tensors[stream / 2];
    const double first = tensor.is_fresh ? 0 : std::min(missed(stream), tensor.bytes);
    const double far = first + (missed(stream) - first) * (1 - held);
    streams[stream].far_share = missed(stream) > 0 ? far / missed(stream) : 0;
    activity.missed_bytes += missed(stream);
    activity.memory_bytes += far;
  }
}

} // namespace emulator::model
