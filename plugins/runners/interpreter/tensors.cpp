#include "tensors.hpp"

#include <algorithm>
#include <span>

namespace wavesmith::interpreter {

Tensor::Tensor(const ws_run& run, const ws_tensor& tensor)
    : name_(tensor.name), is_output_(tensor.is_output != 0),
      start_(static_cast<std::byte*>(run.allocations[tensor.allocation].data) + tensor.offset),
      row_bytes_(tensor.row_bytes), span_(tensor.row_bytes) {
  for (uint32_t i = 0; i < tensor.outer_rank; ++i)
    if (tensor.outer_sizes[i] > 1 && tensor.outer_strides[i] != 0)
      axes_.push_back({tensor.outer_sizes[i], tensor.outer_strides[i]});
  std::ranges::sort(axes_, std::greater{}, &Axis::stride);
  for (size_t i = axes_.size(); i-- > 0;) {
    axes_[i].inner_span = span_;
    span_ += (axes_[i].size - 1) * axes_[i].stride;
  }
  if (name_ == "workspace")
    written_.resize(span_);
}

std::byte* Tensor::reach(uint64_t address, uint64_t bytes, bool writes) {
  const auto offset = static_cast<uint64_t>(offset_of(address));
  if (peek(address, bytes) == nullptr || (writes && !is_output_))
    return nullptr;
  for (uint64_t done = 0; writes && done < bytes;) {
    const uint64_t left = left_in_row(offset + done, 0);
    if (left == 0)
      return nullptr;
    done += left;
  }
  (writes ? written_bytes_ : read_bytes_) += bytes;
  if (writes && is_workspace())
    std::fill_n(&written_[offset], bytes, 1);
  return start_ + offset;
}

bool Tensor::is_undefined(const std::byte* first, size_t bytes) const {
  const auto offset = static_cast<uint64_t>(offset_of(reinterpret_cast<uint64_t>(first)));
  return offset < written_.size() &&
         std::ranges::count(std::span(&written_[offset], bytes), 0) != 0;
}

Fields Tensor::traffic() const {
  return {{"read_bytes", read_bytes_}, {"written_bytes", written_bytes_}};
}

/// The bytes from `offset` to the end of its row; 0 between rows. Axes may interleave, so more than
/// one index can come into question.
uint64_t Tensor::left_in_row(uint64_t offset, size_t axis) const {
  if (axis == axes_.size())
    return offset < row_bytes_ ? row_bytes_ - offset : 0;
  const auto [size, stride, inner_span] = axes_[axis];
  for (uint64_t index = std::min(size - 1, offset / stride) + 1; index-- > 0;) {
    const uint64_t rest = offset - index * stride;
    if (rest >= inner_span)
      break;
    if (const uint64_t left = left_in_row(rest, axis + 1))
      return left;
  }
  return 0;
}

} // namespace wavesmith::interpreter
