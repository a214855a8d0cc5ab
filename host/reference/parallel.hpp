// Spreads a loop over all cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace wavesmith::host {

/// Enough elements to be worth a thread's while.
inline constexpr int64_t elements_per_task = 1 << 14;

/// Calls `work(begin, end)` on pieces of [0, count), each of `grain` items. It must not throw.
template <class Work> void parallel_for(int64_t count, int64_t grain, const Work& work) {
  grain = std::max<int64_t>(grain, 1);
  std::atomic<int64_t> next = 0;
  const auto take_pieces = [&] {
    for (int64_t begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain))
      work(begin, std::min(count, begin + grain));
  };
  static const int64_t cores = std::thread::hardware_concurrency();
  std::vector<std::jthread> helpers;
  for (int64_t i = 1; i < cores && i * grain < count; ++i)
    helpers.emplace_back(take_pieces);
  take_pieces();
}

} // namespace wavesmith::host
