// Times a call, which is one or more launches, with a device's events.
#pragma once

#include <wavesmith/device/driver.hpp>

#include <algorithm>
#include <cmath>
#include <span>

namespace wavesmith::device {

struct Method {
  bool cold;
  size_t samples;
  double warmup_seconds;
  uint64_t flush_bytes;
};

struct Timing {
  std::vector<double> seconds; ///< of one call in each sample, in the order taken
  int64_t warmup_calls = 0;
  int64_t calls_per_sample = 1;
};

/// Interpolates between the two nearest values. `share` is from 0 to 1.
inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[static_cast<size_t>(place)],
                   values[static_cast<size_t>(std::ceil(place))], place - std::floor(place));
}

inline void enqueue_calls(Driver& driver, std::span<const ws_launch> launches, int64_t calls) {
  for (int64_t call = 0; call < calls; ++call)
    for (const ws_launch& launch : launches)
      driver.launch(launch);
}

inline Timing measure(Driver& driver, std::span<const ws_launch> launches, const Method& method) {
  // Events cost microseconds, so a warm sample holds enough calls to last about this long.
  constexpr double sample_seconds = 1e-3;
  // Hardly a launch is faster. This bounds the counts of calls, whatever the clock says.
  constexpr double least_seconds = 2e-6;
  const auto enqueue_timed = [&](int64_t calls) {
    const size_t start = driver.mark();
    enqueue_calls(driver, launches, calls);
    return std::pair(start, driver.mark());
  };
  const uint64_t flushed = method.cold ? driver.allocate(method.flush_bytes, "the cache flush") : 0;

  Timing timing;
  double call_seconds = 0;
  double left = method.warmup_seconds;
  for (int64_t calls = 1; calls > 0;) {
    const auto [start, stop] = enqueue_timed(calls);
    driver.wait();
    const double seconds = driver.seconds_between(start, stop);
    if (!(seconds > 0))
      fail("the device's events put {} seconds between the start and the end of a launch", seconds);
    timing.warmup_calls += calls;
    call_seconds = std::max(seconds / static_cast<double>(calls), least_seconds);
    left -= call_seconds * static_cast<double>(calls);
    calls = std::min<int64_t>(4 * calls, std::llround(std::ceil(left / call_seconds)));
  }
  if (!method.cold)
    timing.calls_per_sample = std::max<int64_t>(std::llround(sample_seconds / call_seconds), 1);

  // All is queued before one wait, so that the device does not idle between samples.
  std::vector<std::pair<size_t, size_t>> marks(method.samples);
  for (auto& sample : marks) {
    if (method.cold)
      driver.fill(flushed, method.flush_bytes);
    sample = enqueue_timed(timing.calls_per_sample);
  }
  driver.wait();
  for (const auto& [start, stop] : marks)
    timing.seconds.push_back(driver.seconds_between(start, stop) /
                             static_cast<double>(timing.calls_per_sample));
  return timing;
}

} // namespace wavesmith::device
