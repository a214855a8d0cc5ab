#include "model/streams.hpp"

#include <unordered_set>

namespace emulator::model {
namespace {

std::vector<double> sum_of(u16 Demand::* amount, const Trace& trace, u32 waves, size_t streams) {
  std::vector<double> sums(streams);
  for (const u32 index : Lanes(waves & low_bits(trace.waves.size()))) {
    const WaveTrace& wave = trace.waves[index];
    const std::vector<double> weights = wave.weights();
    for (size_t i = 0; i < weights.size(); ++i)
      if (const Demand& demand = wave.steps[i].demand; demand.stream != no_stream)
        sums[demand.stream] += weights[i] * demand.*amount;
  }
  return sums;
}

std::vector<std::unordered_set<u64>> distinct_lines(const Trace& trace, u32 waves, size_t streams,
                                                    u32 line_bytes) {
  std::vector<std::unordered_set<u64>> lines(streams);
  for (const u32 index : Lanes(waves & low_bits(trace.waves.size())))
    for (const Step& step : trace.waves[index].steps)
      for (const u64 address : trace.waves[index].lines_of(step))
        lines[step.demand.stream].insert(address / line_bytes);
  return lines;
}

} // namespace

std::vector<double> stream_bytes(const Trace& trace, size_t streams) {
  return sum_of(&Demand::bytes, trace, ~0U, streams);
}

std::vector<double> stream_touches(const Trace& trace, u32 waves, size_t streams) {
  return sum_of(&Demand::lines, trace, waves, streams);
}

Proxy::Proxy(const Trace& trace, size_t streams, u32 line_bytes) : breadth(streams, 1) {
  std::vector<bool> is_touched(streams);
  for (size_t index = 0; index < trace.waves.size(); ++index)
    for (const Step& step : trace.waves[index].steps)
      if (step.demand.stream != no_stream && !is_touched[step.demand.stream]) {
        is_touched[step.demand.stream] = true;
        waves |= 1U << index;
      }
  const auto all = distinct_lines(trace, ~0U, streams, line_bytes);
  const auto seen = distinct_lines(trace, waves, streams, line_bytes);
  for (size_t stream = 0; stream < streams; ++stream)
    if (is_touched[stream])
      breadth[stream] = double(all[stream].size()) / double(seen[stream].size());
}

} // namespace emulator::model
