// The bytes of an allocation that matter: a tensor's rows, and the poison around them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace wavesmith::device {

/// How far the host's poison reaches to either side of a row, and how it aligns allocations.
inline constexpr uint64_t guard_bytes = 4096;

struct Extent {
  uint64_t begin;
  uint64_t end;
};

struct Axis {
  uint64_t stride; ///< in bytes
  uint64_t size;   ///< at least 1
};

/// Rows with their guard zones. Where the zones meet along an axis, its rows are one extent.
inline std::vector<Extent> guarded_rows(uint64_t offset, uint64_t row_bytes,
                                        std::vector<Axis> axes) {
  std::ranges::sort(axes, {}, &Axis::stride);
  uint64_t length = row_bytes;
  std::vector<uint64_t> starts{offset};
  for (const auto& [stride, size] : axes) {
    if (stride <= length + 2 * guard_bytes) {
      length += (size - 1) * stride;
      continue;
    }
    const size_t inner = starts.size();
    for (size_t i = 0; i < inner * (size - 1); ++i)
      starts.push_back(starts[i] + stride);
  }
  std::vector<Extent> extents(starts.size());
  for (size_t i = 0; i < starts.size(); ++i)
    extents[i] = {starts[i] - std::min(starts[i], guard_bytes), starts[i] + length + guard_bytes};
  return extents;
}

/// The same bytes, in order and each once.
inline std::vector<Extent> merged(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, &Extent::begin);
  std::vector<Extent> result;
  for (const Extent& extent : extents) {
    if (result.empty() || extent.begin > result.back().end)
      result.push_back(extent);
    result.back().end = std::max(result.back().end, extent.end);
  }
  return result;
}

} // namespace wavesmith::device
