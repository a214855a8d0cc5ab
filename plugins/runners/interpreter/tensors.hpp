// The only way to the host's memory: every access is checked against the run's tensors.
#pragma once

#include <wavesmith/c/runner.h>
#include <wavesmith/value.hpp>

namespace wavesmith::interpreter {

class Tensor {
public:
  Tensor(const ws_run& run, const ws_tensor& tensor);

  const std::string& name() const { return name_; }
  bool is_output() const { return is_output_; }
  bool is_workspace() const { return !written_.empty(); }
  int64_t offset_of(uint64_t address) const {
    return static_cast<int64_t>(address - reinterpret_cast<uint64_t>(start_));
  }
  /// The memory at `address`, which counts as traffic. Null if the access is not allowed.
  std::byte* reach(uint64_t address, uint64_t bytes, bool writes);
  /// The same for a read that is not counted.
  const std::byte* peek(uint64_t address, uint64_t bytes) const {
    const auto offset = static_cast<uint64_t>(offset_of(address));
    return offset > span_ || bytes > span_ - offset ? nullptr : start_ + offset;
  }
  /// Whether those bytes lie in the workspace, and any of them has not been written.
  bool is_undefined(const std::byte* first, size_t bytes) const;
  Fields traffic() const;

private:
  struct Axis {
    uint64_t size;
    uint64_t stride;
    uint64_t inner_span; ///< the bytes that the axes after it reach over
  };

  uint64_t left_in_row(uint64_t offset, size_t axis) const;

  std::string name_;
  bool is_output_;
  std::byte* start_;
  uint64_t row_bytes_;
  uint64_t span_;
  std::vector<Axis> axes_;       ///< the largest stride first
  std::vector<uint8_t> written_; ///< of the workspace: a flag for each byte
  uint64_t read_bytes_ = 0;
  uint64_t written_bytes_ = 0;
};

} // namespace wavesmith::interpreter
