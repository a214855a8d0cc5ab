#include "core/graph/values.hpp"

#include <algorithm>
#include <utility>

namespace wavesmith::core {

ws_value ValuePool::make(const ws_value_node& node) {
  Stored stored{.node = {.kind = node.kind}};
  switch (node.kind) {
  case WS_VALUE_BOOL: stored.node.scalar.integer = node.scalar.integer != 0 ? 1 : 0; break;
  case WS_VALUE_INTEGER:
  case WS_VALUE_REAL: stored.node.scalar = node.scalar; break;
  case WS_VALUE_EXPR: stored.node.expr = node.expr; break;
  case WS_VALUE_STRING:
    if (node.string == nullptr)
      fail("a string value is null");
    stored.node.string = intern(node.string);
    break;
  case WS_VALUE_LIST:
  case WS_VALUE_TABLE:
    for (size_t i = 0; i < node.count; ++i) {
      if (node.items == nullptr || !table_.contains(node.items[i]))
        fail("item {} of a list or table is not a value", i);
      stored.items.push_back(node.items[i]);
      if (node.kind == WS_VALUE_LIST)
        continue;
      if (node.keys == nullptr || node.keys[i] == nullptr)
        fail("key {} of a table is null", i);
      stored.keys.push_back(intern(node.keys[i]));
    }
    break;
  default: fail("{} is not a kind of value", node.kind);
  }
  // Moving a vector keeps its buffer, so these stay valid in the table.
  stored.node.count = stored.items.size();
  stored.node.items = stored.items.data();
  stored.node.keys = stored.keys.data();
  return table_.add(std::move(stored));
}

bool ValuePool::equal(ws_value a, ws_value b) {
  if (a.id == b.id)
    return true;
  const Stored& x = table_[a];
  const Stored& y = table_[b];
  return x.node.kind == y.node.kind && x.node.scalar.integer == y.node.scalar.integer &&
         x.node.string == y.node.string && x.node.expr.id == y.node.expr.id && x.keys == y.keys &&
         std::ranges::equal(x.items, y.items, [&](ws_value p, ws_value q) { return equal(p, q); });
}

ws_value Attributes::get(std::string_view key) const {
  for (const auto& [name, value] : entries_)
    if (name == key)
      return value;
  return {};
}

bool Attributes::set(ValuePool& pool, std::string_view key, ws_value value) {
  if (value.id == 0)
    return std::erase_if(entries_, [&](const auto& entry) { return entry.first == key; }) != 0;
  static_cast<void>(pool[value]);
  for (auto& [name, held] : entries_)
    if (name == key)
      return !pool.equal(std::exchange(held, value), value);
  if (!is_plain_name(key))
    fail("\"{}\" cannot name an attribute", key);
  entries_.emplace_back(pool.intern(key), value);
  return true;
}

ws_value Attributes::as_table(ValuePool& pool) const {
  std::vector<const char*> keys;
  std::vector<ws_value> items;
  for (const auto& [key, value] : entries_) {
    keys.push_back(key.data());
    items.push_back(value);
  }
  return pool.make(
      {.kind = WS_VALUE_TABLE, .count = items.size(), .items = items.data(), .keys = keys.data()});
}

bool is_name_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '_' || byte == '.' || byte >= 0x80;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name[0] != '.' && (name[0] < '0' || name[0] > '9') &&
         std::ranges::all_of(name, is_name_character);
}

} // namespace wavesmith::core
