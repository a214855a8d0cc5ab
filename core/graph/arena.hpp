// Memory for the lists that live as long as their pool.
#pragma once

#include <memory>
#include <memory_resource>
#include <span>

namespace wavesmith::core {

class Arena {
public:
  template <class Item> std::span<const Item> keep(std::span<const Item> items) {
    if (items.empty())
      return {};
    auto* copy = static_cast<Item*>(memory_.allocate(items.size_bytes(), alignof(Item)));
    std::uninitialized_copy(items.begin(), items.end(), copy);
    return {copy, items.size()};
  }

private:
  std::pmr::monotonic_buffer_resource memory_;
};

} // namespace wavesmith::core
