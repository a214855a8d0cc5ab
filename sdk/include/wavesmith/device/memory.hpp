// A run's allocations, copied to a device and back together with the poison around their rows.
#pragma once

#include <wavesmith/device/driver.hpp>
#include <wavesmith/device/extents.hpp>

#include <algorithm>
#include <span>

namespace wavesmith::device {

inline std::vector<Extent> guarded_rows(const ws_tensor& tensor) {
  std::vector<Axis> axes(tensor.outer_rank);
  for (size_t i = 0; i < axes.size(); ++i)
    axes[i] = {tensor.outer_strides[i], tensor.outer_sizes[i]};
  return guarded_rows(tensor.offset, tensor.row_bytes, std::move(axes));
}

/// Wide gaps between rows are not copied, and nothing is of an allocation without data.
class Mirror {
public:
  Mirror(Driver& driver, const ws_run& run) : driver_(driver) {
    for (uint32_t index = 0; index < run.allocation_count; ++index) {
      const ws_allocation& allocation = run.allocations[index];
      std::string name;
      std::vector<Extent> extents;
      for (const ws_tensor& tensor : std::span(run.tensors, run.tensor_count)) {
        if (tensor.allocation != index)
          continue;
        name = tensor.name;
        if (allocation.data != nullptr)
          std::ranges::copy(guarded_rows(tensor), std::back_inserter(extents));
      }
      // Aligned as on the host, so that a tensor's offset alone decides how it is aligned.
      const uint64_t start = driver.allocate(allocation.bytes + guard_bytes, name);
      addresses_.push_back((start + guard_bytes - 1) / guard_bytes * guard_bytes);
      for (const auto& [begin, end] : merged(std::move(extents)))
        copies_.push_back({static_cast<char*>(allocation.data) + begin, addresses_.back() + begin,
                           std::min(end, allocation.bytes) - begin});
    }
  }

  const std::vector<uint64_t>& addresses() const { return addresses_; }

  void upload() const {
    for (const Copy& copy : copies_)
      driver_.upload(copy.device, copy.host, copy.bytes);
  }

  /// The inputs too, since the host checks that they are unchanged.
  void download() const {
    for (const Copy& copy : copies_)
      driver_.download(copy.host, copy.device, copy.bytes);
  }

private:
  struct Copy {
    char* host;
    uint64_t device;
    uint64_t bytes;
  };

  Driver& driver_;
  std::vector<uint64_t> addresses_;
  std::vector<Copy> copies_;
};

} // namespace wavesmith::device
