// Seeded choices. The standard distributions differ between libraries, so none is used.
#pragma once

#include <random>
#include <vector>

namespace differential {

class Random {
public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <class Item> Item pick(const std::vector<Item>& items) {
    return items.at(between(0, std::ssize(items) - 1));
  }
  template <class Item> Item pick(std::initializer_list<Item> items) {
    return pick(std::vector<Item>(items));
  }

  template <class Item> std::vector<Item> shuffled(std::vector<Item> items) {
    for (int64_t i = std::ssize(items) - 1; i > 0; --i)
      std::swap(items[i], items[between(0, i)]);
    return items;
  }
  template <class Item> std::vector<Item> subset(std::vector<Item> items, int chance) {
    std::erase_if(items, [&](const Item&) { return !percent(chance); });
    return items;
  }

private:
  std::mt19937_64 engine_;
};

} // namespace differential
