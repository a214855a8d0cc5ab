// Immutable values, and the attribute lists that hold them.
#pragma once

#include "core/graph/table.hpp"

#include <string_view>
#include <unordered_set>
#include <vector>

namespace wavesmith::core {

class ValuePool {
public:
  /// Copies all that the node points to.
  ws_value make(const ws_value_node& node);
  const ws_value_node& operator[](ws_value value) { return table_[value].node; }
  bool equal(ws_value a, ws_value b);
  /// A copy of the text that lives as long as the pool.
  const char* intern(std::string_view text) { return strings_.emplace(text).first->c_str(); }

private:
  struct Stored {
    ws_value_node node;
    std::vector<ws_value> items;
    std::vector<const char*> keys;
  };

  Table<ws_value, Stored> table_{"value"};
  std::unordered_set<std::string> strings_;
};

/// Keeps the order in which keys were first set, which is the order that graph text shows.
class Attributes {
public:
  ws_value get(std::string_view key) const;
  /// An empty value removes the key. Returns whether anything changed.
  bool set(ValuePool& pool, std::string_view key, ws_value value);
  ws_value as_table(ValuePool& pool) const;
  const std::vector<std::pair<std::string_view, ws_value>>& entries() const { return entries_; }

private:
  std::vector<std::pair<std::string_view, ws_value>> entries_;
};

/// Whether graph text can write this without quotes.
bool is_plain_name(std::string_view name);
bool is_name_character(char character);

} // namespace wavesmith::core
