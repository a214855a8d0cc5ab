// Holds a caller's arguments to what a kernel may assume.
#pragma once

#include "host/launch/launcher.hpp"

#include <wavesmith/draft/promises.hpp>
#include <wavesmith/draft/views.h>

namespace wavesmith::host {

/// The tensors that one call uses, followed by its workspace.
class UsedMemory {
public:
  /// Null if the call does not touch it.
  const ws2_view* operator[](size_t tensor) const {
    return views_[tensor].bits != 0 ? &views_[tensor] : nullptr;
  }

private:
  friend class Promises;
  std::vector<int64_t> numbers_; ///< that the views point to
  std::vector<ws2_view> views_;
};

class Promises {
public:
  Promises(const formula::Signature& signature, const Launcher& launcher);

  /// Each refuses the first promise that is broken. Sizes and strides come first.
  void check_sizes(const Slots& values) const;
  UsedMemory check_memory(const Slots& values, int64_t workspace_bytes) const;

private:
  struct Axis {
    size_t size;
    int64_t divisor;
    size_t stride;
  };
  struct Tensor {
    ws_type type;
    size_t address;
    std::optional<size_t> read_if;
    std::vector<Axis> axes;
  };
  struct Check : formula::Promise {
    size_t slot;
    bool is_address;
  };

  UsedMemory memory_of(const Slots& values, int64_t workspace_bytes) const;
  static void check(const std::vector<Check>& all, const Slots& values, const UsedMemory& memory);

  std::vector<Tensor> tensors_;
  size_t workspace_;
  size_t axis_count_ = 0;
  std::vector<Check> of_sizes_;
  std::vector<Check> of_memory_;
};

/// Rounds a float to its type, and refuses a whole number that its type cannot hold.
ws_scalar settled(const formula::Scalar& scalar, ws_scalar value);

} // namespace wavesmith::host
