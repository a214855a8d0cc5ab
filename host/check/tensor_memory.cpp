#include "host/check/tensor_memory.hpp"

#include <wavesmith/numeric.hpp>

#include <cstring>

namespace wavesmith::host {
namespace {

/// How far the poison reaches to either side of a row.
constexpr uint64_t margin = 4096;

/// A byte that makes every element NaN or, in a type without one, large.
unsigned char poison_byte(ws_type type) {
  if (type == WS_E4M3FNUZ || type == WS_E5M2FNUZ)
    return 0x80;
  return is_float(type) && type != WS_E2M1 ? 0xff : 0x77;
}

} // namespace

std::vector<TensorMemory::Extent> TensorMemory::extents_of(const Layout& layout, uint64_t offset) {
  std::vector<uint64_t> starts(layout.row_count());
  for (size_t row = 0; row < starts.size(); ++row)
    starts[row] = offset + layout.bytes(layout.row_start(static_cast<int64_t>(row)));
  if (!std::ranges::is_sorted(starts))
    std::ranges::sort(starts);
  std::vector<Extent> extents;
  for (const uint64_t start : starts) {
    if (extents.empty() || start - margin > extents.back().end)
      extents.push_back({start - margin});
    extents.back().end = start + layout.bytes(layout.row_length()) + margin;
  }
  return extents;
}

TensorMemory::TensorMemory(const Layout& layout, int64_t align)
    : offset_(std::max<uint64_t>(margin, align) + layout.bytes(layout.offset)),
      extents_(extents_of(layout, offset_)) {
  double touched = 0;
  for (const Extent& extent : extents_)
    touched += static_cast<double>(extent.end - extent.begin + margin);
  // Each of the two checks has its memory and a saved copy.
  require_memory(4 * touched);
  const auto bytes = static_cast<double>(extents_.back().end);
  const Pages::Use use = bytes <= touched ? Pages::Use::Dense : Pages::Use::Sparse;
  pages_ = Pages(bytes, use);
  saved_ = Pages(bytes, use);
  for (const Extent& extent : extents_)
    std::memset(pages_.data() + extent.begin, poison_byte(layout.tensor.type),
                extent.end - extent.begin);
}

void TensorMemory::save() {
  for (const Extent& extent : extents_)
    std::memcpy(saved_.data() + extent.begin, pages_.data() + extent.begin,
                extent.end - extent.begin);
}

void TensorMemory::restore_rows(const Layout& output) {
  const ws_type type = output.tensor.type;
  const int64_t length = output.row_length();
  for (int64_t row = 0; row < output.row_count(); ++row) {
    const uint64_t begin = offset_ + output.bytes(output.row_start(row));
    unsigned char* now = pages_.data() + begin;
    const unsigned char* before = saved_.data() + begin;
    std::memcpy(now, before, length * bit_size(type) / 8);
    // The last element may fill only half of its byte.
    write_bits(type, now, length - 1, read_bits(type, before, length - 1));
  }
}

std::optional<int64_t> TensorMemory::restore() {
  std::optional<int64_t> first_changed;
  for (const Extent& extent : extents_) {
    unsigned char* now = pages_.data() + extent.begin;
    const unsigned char* before = saved_.data() + extent.begin;
    const size_t length = extent.end - extent.begin;
    if (std::memcmp(now, before, length) == 0)
      continue;
    if (!first_changed)
      first_changed = std::mismatch(now, now + length, before).first - start();
    std::memcpy(now, before, length);
  }
  return first_changed;
}

} // namespace wavesmith::host
