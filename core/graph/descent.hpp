// Keeps a walk through coordinates that are defined by one another from overflowing the stack.
#pragma once

#include "core/graph/store.hpp"
#include "core/limits.hpp"

namespace wavesmith::core {

/// One level of such a walk, for as long as it lives.
class Descent {
public:
  explicit Descent(Store& store) : depth_(store.depth) {
    if (depth_ == limits::definition_depth)
      refuse("coordinates are defined by one another more than {} steps deep", depth_);
    ++depth_;
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { --depth_; }

private:
  size_t& depth_;
};

} // namespace wavesmith::core
