// The array behind one kind of handle.
#pragma once

#include <wavesmith/error.hpp>

#include <array>
#include <atomic>
#include <memory>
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
    if (size_ % chunk_size == 0)
      chunks_.push_back(std::make_unique<Chunk>());
    entry(size_) = {std::move(item), true};
    return handle(size_++);
  }
  [[gnu::always_inline]] Item& operator[](Raw raw) {
    if (!contains(raw)) [[unlikely]]
      reject(raw);
    return entry(index(raw)).item;
  }
  void erase(Raw raw) {
    (*this)[raw] = Item{};
    entry(index(raw)).alive = false;
  }

  bool contains(Raw raw) const { return was_added(raw) && entry(index(raw)).alive; }
  size_t size() const { return size_; } ///< erased items included
  Raw handle(size_t position) const { return {serial_ << 32 | position}; }
  static size_t index(Raw raw) { return static_cast<uint32_t>(raw.id); }

private:
  struct Entry {
    Item item;
    bool alive = false;
  };
  static constexpr size_t chunk_size = 128;
  using Chunk = std::array<Entry, chunk_size>;

  Entry& entry(size_t position) const {
    return (*chunks_[position / chunk_size])[position % chunk_size];
  }
  bool was_added(Raw raw) const { return raw.id - (serial_ << 32) < size_; }

  [[noreturn]] [[gnu::noinline]] void reject(Raw raw) const {
    if (raw.id == 0)
      fail("an empty {} handle was used", noun_);
    if (was_added(raw))
      fail("an erased {} was used", noun_);
    fail("a handle that is no {} of this graph was used", noun_);
  }

  const char* noun_;
  uint64_t serial_ = next_table_serial();
  std::vector<std::unique_ptr<Chunk>> chunks_;
  size_t size_ = 0;
};

} // namespace wavesmith::core
