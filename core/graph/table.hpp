// The array behind one kind of handle.
#pragma once

#include <wavesmith/error.hpp>

#include <atomic>
#include <deque>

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
    entries_.push_back({std::move(item), true});
    return handle(entries_.size() - 1);
  }
  Item& operator[](Raw raw) {
    if (!contains(raw))
      reject(raw);
    return entries_[index(raw)].item;
  }
  void erase(Raw raw) {
    (*this)[raw] = Item{};
    entries_[index(raw)].alive = false;
  }

  bool contains(Raw raw) const {
    return raw.id >> 32 == serial_ && index(raw) < entries_.size() && entries_[index(raw)].alive;
  }
  size_t size() const { return entries_.size(); } ///< erased items included
  Raw handle(size_t position) const { return {serial_ << 32 | position}; }
  static size_t index(Raw raw) { return static_cast<uint32_t>(raw.id); }

private:
  struct Entry {
    Item item;
    bool alive;
  };

  [[noreturn]] void reject(Raw raw) const {
    if (raw.id == 0)
      fail("an empty {} handle was used", noun_);
    if (raw.id >> 32 == serial_ && index(raw) < entries_.size())
      fail("an erased {} was used", noun_);
    fail("a handle that is no {} of this graph was used", noun_);
  }

  const char* noun_;
  uint64_t serial_ = next_table_serial();
  std::deque<Entry> entries_;
};

} // namespace wavesmith::core
