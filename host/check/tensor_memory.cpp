#include "host/check/tensor_memory.hpp"

#include "host/check/pieces.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <cstring>
#include <mutex>

namespace wavesmith::host {
namespace {

using device::Extent;
using device::guard_bytes;

/// Enough to be worth a thread's while.
constexpr uint64_t bytes_per_task = 4 << 20;

/// A byte that makes every element NaN or, in a type without one, large.
unsigned char poison_byte(ws_type type) {
  if (type == WS_E4M3FNUZ || type == WS_E5M2FNUZ)
    return 0x80;
  return is_float(type) && bit_size(type) >= 8 ? 0xff : 0x77;
}

std::vector<device::Axis> axes_of(const Layout& layout) {
  std::vector<device::Axis> axes(layout.outer_rank());
  for (size_t i = 0; i < axes.size(); ++i)
    axes[i] = {static_cast<uint64_t>(layout.bytes(layout.strides[i])),
               static_cast<uint64_t>(layout.sizes[i])};
  return axes;
}

} // namespace

double touched_bytes(const Layout& layout) {
  std::vector<device::Axis> axes = axes_of(layout);
  std::ranges::sort(axes, {}, &device::Axis::stride);
  auto length = static_cast<double>(layout.bytes(layout.row_length()) + 2 * guard_bytes);
  double count = 1;
  for (const auto& [stride, size] : axes)
    if (static_cast<double>(stride) <= length)
      length += static_cast<double>((size - 1) * stride);
    else
      count *= static_cast<double>(size);
  return count * (length + guard_bytes);
}

template <class Work> void TensorMemory::for_each_extent(const Work& work) const {
  std::vector<Extent> pieces;
  uint64_t total = 0;
  for (const Extent& extent : extents_) {
    total += extent.end - extent.begin;
    for (uint64_t begin = extent.begin; begin < extent.end; begin += bytes_per_task)
      pieces.push_back({begin, std::min(begin + bytes_per_task, extent.end)});
  }
  const auto grain = static_cast<int64_t>(pieces.size() / (total / bytes_per_task + 1));
  parallel_for(std::ssize(pieces), grain, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i)
      work(pieces[i].begin, pieces[i].end - pieces[i].begin);
  });
}

TensorMemory::TensorMemory(const Layout& layout, int64_t align)
    : offset_(std::max<uint64_t>(guard_bytes, align) + layout.bytes(layout.offset)),
      extents_(device::merged(
          device::guarded_rows(offset_, layout.bytes(layout.row_length()), axes_of(layout)))) {
  const auto bytes = static_cast<double>(extents_.back().end);
  const Pages::Use use = bytes <= touched_bytes(layout) ? Pages::Use::Dense : Pages::Use::Sparse;
  pages_ = Pages(bytes, use);
  saved_ = Pages(bytes, use);
  for_each_extent([&](uint64_t begin, uint64_t length) {
    std::memset(pages_.data() + begin, poison_byte(layout.tensor.type), length);
  });
}

void TensorMemory::save() {
  for_each_extent([&](uint64_t begin, uint64_t length) {
    std::memcpy(saved_.data() + begin, pages_.data() + begin, length);
  });
}

void TensorMemory::restore_rows(const Layout& output) {
  const ws_type type = output.tensor.type;
  const int64_t group = group_size(type);
  Pieces(output).for_each([&](int64_t, Piece piece) {
    const int64_t length = piece.end_column - piece.first_column;
    for (int64_t row = piece.first_row; row < piece.end_row; ++row) {
      const uint64_t begin = offset_ + output.bytes(output.row_start(row) + piece.first_column);
      unsigned char* now = pages_.data() + begin;
      const unsigned char* before = saved_.data() + begin;
      const int64_t whole = length / group * group;
      std::memcpy(now, before, output.bytes(whole));
      // A kernel may fill up a row's last group with zeros, but with nothing else.
      for (int64_t i = whole; whole < length && i < whole + group; ++i)
        if (i < length || read_bits(type, now, i) == 0)
          write_bits(type, now, i, read_bits(type, before, i));
    }
  });
}

std::optional<int64_t> TensorMemory::restore() {
  std::optional<int64_t> first_changed;
  std::mutex mutex;
  for_each_extent([&](uint64_t begin, uint64_t length) {
    unsigned char* now = pages_.data() + begin;
    const unsigned char* before = saved_.data() + begin;
    if (std::memcmp(now, before, length) == 0)
      return;
    const int64_t changed = std::mismatch(now, now + length, before).first - start();
    std::memcpy(now, before, length);
    const std::scoped_lock lock(mutex);
    first_changed = std::min(first_changed.value_or(changed), changed);
  });
  return first_changed;
}

} // namespace wavesmith::host
