// Immutable values, and the attribute lists that hold them.
#pragma once

#include "core/graph/arena.hpp"
#include "core/graph/hash_index.hpp"
#include "core/graph/table.hpp"

#include <wavesmith/handle.hpp>

#include <cstring>
#include <string_view>
#include <vector>

namespace wavesmith::core {

/// `==`, in a form that compiles to a few instructions if `b` is a literal.
[[gnu::always_inline]] inline bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), b.size()) == 0;
}

/// Holds each value once, so equal values have the same handle.
class ValuePool {
public:
  /// Copies all that the node points to.
  ws_value make(const ws_value_node& node);
  /// The keys must be interned, and the items valid.
  ws_value make_table(std::span<const char* const> keys, std::span<const ws_value> items);
  const ws_value_node& operator[](ws_value value) { return table_[value]; }
  const ws_value_node* find(ws_value value) const { return table_.find(value); }
  /// A copy of the text that lives as long as the pool. Equal texts get the same pointer.
  const char* intern(std::string_view text);

private:
  /// With all that the value holds.
  struct Bulk {
    uint32_t nesting = 0;
    uint32_t items = 1;
  };

  struct Text {
    const char* id;
  };

  ws_value find_or_add(const ws_value_node& node);
  void take_items(const ws_value_node& given, ws_value_node& node);
  ws_value add(ws_value_node node);

  Table<ws_value, ws_value_node> table_{"value"};
  std::vector<Bulk> bulks_; ///< by position in the table
  HashIndex<ws_value> index_;
  Arena arena_;
  HashIndex<Text> texts_;
  std::vector<const char*> keys_; ///< of the table being made
};

/// Keeps the order in which keys were first set, which is the order that graph text shows.
class Attributes {
public:
  [[gnu::always_inline]] ws_value get(std::string_view key) const {
    for (const auto& [name, value] : entries_)
      if (same_name(name, key))
        return value;
    return {};
  }
  /// The same for a key of unknown length, as plugins give it.
  ws_value spelled(const char* key) const {
    for (const auto& [name, value] : entries_)
      if (detail::spells(key, name))
        return value;
    return {};
  }
  /// An empty value removes the key. Returns whether anything changed.
  bool set(ValuePool& pool, std::string_view key, ws_value value);
  ws_value as_table(ValuePool& pool) const;
  const std::vector<std::pair<std::string_view, ws_value>>& entries() const { return entries_; }

private:
  std::vector<std::pair<std::string_view, ws_value>> entries_;
  mutable ws_value table_{}; ///< made on first use
};

/// Whether graph text can write this without quotes.
bool is_plain_name(std::string_view name);
bool is_name_character(char character);

} // namespace wavesmith::core
