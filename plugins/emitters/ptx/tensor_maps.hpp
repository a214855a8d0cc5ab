// The tensors of a kernel's tile copies, as its launcher must describe them to the driver.
#pragma once

#include <wavesmith/draft/boxes.hpp>

namespace ptx {

class TensorMaps {
public:
  explicit TensorMaps(wavesmith::Op kernel);

  bool is_empty() const { return maps_.empty(); }
  /// Among the kernel's arguments.
  int64_t offset_of(wavesmith::Op copy) const;
  int64_t end_of_arguments() const;
  /// For the launch's `tensor_maps`.
  std::vector<wavesmith::Fields> entries() const;

private:
  struct Map {
    wavesmith::Coord tensor;
    std::vector<int64_t> box;
    int64_t swizzle;
    bool operator==(const Map&) const = default;
  };
  static Map map_of(wavesmith::Op copy);
  int64_t offset_of(size_t number) const;

  int64_t others_end_ = 0; ///< of the other arguments
  std::vector<Map> maps_;
  std::vector<wavesmith::Coord> tensors_; ///< that the kernel copies or stores
};

/// Refuses a copy that is no box.
wavesmith::Box checked_box(wavesmith::Op copy);

} // namespace ptx
