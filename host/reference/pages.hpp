// Large blocks of memory, straight from the kernel.
#pragma once

#include <cstdint>
#include <memory>

namespace wavesmith::host {

/// Zeroed address space, in which only the pages that are touched cost memory.
class Pages {
public:
  enum class Use { Dense, Sparse };

  Pages() = default;
  /// Refuses if there is no room. The size is real so that a product of sizes cannot overflow.
  Pages(double bytes, Use use);

  template <class Item = unsigned char> Item* data() const {
    return static_cast<Item*>(start_.get());
  }
  uint64_t bytes() const { return bytes_; }

private:
  std::shared_ptr<void> start_;
  uint64_t bytes_ = 0;
};

/// Refuses a request that this machine's memory cannot hold.
void require_memory(double bytes);

} // namespace wavesmith::host
