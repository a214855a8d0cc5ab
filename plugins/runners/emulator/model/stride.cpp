#include "model/stride.hpp"

#include <algorithm>

namespace emulator::model {

u64 strides_ahead(Gaps first, Gaps second) {
  constexpr u64 unbounded = ~u64{0};
  u64 strides = unbounded;
  for (size_t i = 0; i < second.size() && first.size() == second.size(); ++i) {
    const i64 change = i32(second[i] - first[i]);
    if (change == 0)
      continue;
    // Counted around the 32-bit circle, which suits signed and unsigned comparisons alike.
    const u64 distance = change < 0 ? second[i] : -second[i];
    strides = std::min(strides, (std::max<u64>(distance, 1) - 1) / std::abs(change));
  }
  return strides == unbounded ? 0 : strides;
}

Snapshot snapshot(const Registers& registers, u32 vgprs) {
  Snapshot words;
  words.reserve(vgprs * lane_count + reg::scc - reg::first_sgpr);
  for (u32 number = 0; number < vgprs; ++number)
    words.insert(words.end(), registers.row(number).begin(), registers.row(number).end());
  for (u32 number = reg::first_sgpr; number < reg::scc; ++number)
    words.push_back(registers.scalar(number).value);
  return words;
}

void advance(Registers& registers, u32 vgprs, const Snapshot& first, const Snapshot& second,
             u64 strides) {
  Snapshot words = snapshot(registers, vgprs);
  for (size_t i = 0; i < words.size(); ++i)
    if (const u32 change = words[i] - second[i]; change == second[i] - first[i])
      words[i] += change * strides;
  auto next = words.begin();
  for (u32 number = 0; number < vgprs; ++number, next += lane_count) {
    Row row;
    std::copy_n(next, lane_count, row.begin());
    registers.write(number, row, all_lanes);
  }
  for (u32 number = reg::first_sgpr; number < reg::scc; ++number)
    registers.set_scalar(number, 1, {*next++});
}

} // namespace emulator::model
