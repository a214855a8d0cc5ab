// The array behind one kind of handle.
#pragma once

#include <wavesmith/error.hpp>

#include <atomic>
#include <vector>

namespace wavesmith::core {

inline uint64_t next_table_serial() {
  static std::atomic<uint64_t> serial;
  return ++serial;
}

/// A handle is the table's serial number above the item's position. Positions are never reused, so
/// a stale or foreign handle is always caught, and items never move.
template <class Raw, class Item> class Table {
public:
  explicit Table(const char* noun) : noun_(noun) {}

  Raw add(Item item) {
    if (items_.size() % chunk_size == 0)
      chunks_.emplace_back().reserve(chunk_size);
    items_.push_back(&chunks_.back().emplace_back(std::move(item)));
    return handle(items_.size() - 1);
  }
  [[gnu::always_inline]] Item& operator[](Raw raw) {
    Item* item = find(raw);
    if (item == nullptr) [[unlikely]]
      reject(raw);
    return *item;
  }
  void erase(Raw raw) {
    (*this)[raw] = Item{};
    items_[index(raw)] = nullptr;
  }

  [[gnu::always_inline]] Item* find(Raw raw) const {
    return was_added(raw) ? items_[raw.id - first_] : nullptr;
  }
  bool contains(Raw raw) const { return find(raw) != nullptr; }
  size_t size() const { return items_.size(); } ///< erased items included
  Raw handle(size_t position) const { return {first_ + position}; }
  static size_t index(Raw raw) { return static_cast<uint32_t>(raw.id); }

private:
  static constexpr size_t chunk_size = 128;

  bool was_added(Raw raw) const { return raw.id - first_ < items_.size(); }

  [[noreturn]] [[gnu::noinline]] void reject(Raw raw) const {
    if (raw.id == 0)
      fail("an empty {} handle was used", noun_);
    if (was_added(raw))
      fail("an erased {} was used", noun_);
    fail("a handle that is no {} of this graph was used", noun_);
  }

  const char* noun_;
  uint64_t first_ = next_table_serial() << 32;
  std::vector<std::vector<Item>> chunks_;
  std::vector<Item*> items_; ///< null once erased
};

} // namespace wavesmith::core
