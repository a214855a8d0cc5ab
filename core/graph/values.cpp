#include "core/graph/values.hpp"

#include "core/limits.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>

namespace wavesmith::core {

namespace {

std::span<const ws_value> items_of(const ws_value_node& node) { return {node.items, node.count}; }
std::span<const char* const> keys_of(const ws_value_node& node) {
  return {node.keys, node.kind == WS_VALUE_TABLE ? node.count : 0};
}

uint64_t hash_of(const ws_value_node& node) {
  // All but one of these fields are zero.
  uint64_t hash = mix(node.kind, node.expr.id + std::bit_cast<uintptr_t>(node.string) +
                                     std::bit_cast<uint64_t>(node.scalar));
  for (const ws_value item : items_of(node))
    hash = mix(hash, item.id);
  for (const char* key : keys_of(node))
    hash = mix(hash, std::bit_cast<uintptr_t>(key));
  return hash;
}

bool same_node(const ws_value_node& a, const ws_value_node& b) {
  return a.kind == b.kind && a.scalar.integer == b.scalar.integer && a.string == b.string &&
         a.expr.id == b.expr.id && std::ranges::equal(keys_of(a), keys_of(b)) &&
         std::ranges::equal(items_of(a), items_of(b), {}, &ws_value::id, &ws_value::id);
}

void require_distinct(std::span<const char* const> interned) {
  boost::container::small_vector<const char*, 16> keys(interned.begin(), interned.end());
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end())
    fail("a table has the key \"{}\" twice", *twice);
}

} // namespace

const char* ValuePool::intern(std::string_view text) {
  uint64_t hash = 0;
  for (const char letter : text)
    hash = hash * 31 + letter;
  const auto matches = [&](Text known) { return detail::spells(known.id, text); };
  const auto add = [&] {
    const std::string terminated(text);
    return Text{arena_.keep(std::span(terminated.c_str(), text.size() + 1)).data()};
  };
  return texts_.find_or_add(mix(0, hash), matches, add).id;
}

void ValuePool::take_items(const ws_value_node& given, ws_value_node& node) {
  keys_.clear();
  for (size_t i = 0; i < given.count; ++i) {
    if (given.items == nullptr || !table_.contains(given.items[i]))
      fail("item {} of a list or table is not a value", i);
    if (given.kind == WS_VALUE_LIST)
      continue;
    if (given.keys == nullptr || given.keys[i] == nullptr)
      fail("key {} of a table is null", i);
    keys_.push_back(intern(given.keys[i]));
  }
  node.count = given.count;
  node.items = given.items;
  node.keys = keys_.data();
}

ws_value ValuePool::make(const ws_value_node& node) {
  ws_value_node own{.kind = node.kind};
  switch (node.kind) {
  case WS_VALUE_BOOL: own.scalar.integer = node.scalar.integer != 0 ? 1 : 0; break;
  case WS_VALUE_INTEGER:
  case WS_VALUE_REAL: own.scalar = node.scalar; break;
  case WS_VALUE_EXPR: own.expr = node.expr; break;
  case WS_VALUE_STRING:
    if (node.string == nullptr)
      fail("a string value is null");
    own.string = intern(node.string);
    break;
  case WS_VALUE_LIST:
  case WS_VALUE_TABLE: take_items(node, own); break;
  default: fail("{} is not a kind of value", node.kind);
  }
  return find_or_add(own);
}

ws_value ValuePool::make_table(std::span<const char* const> keys, std::span<const ws_value> items) {
  return find_or_add(
      {.kind = WS_VALUE_TABLE, .count = keys.size(), .items = items.data(), .keys = keys.data()});
}

ws_value ValuePool::find_or_add(const ws_value_node& node) {
  return index_.find_or_add(
      hash_of(node), [&](ws_value known) { return same_node(table_[known], node); },
      [&] { return add(node); });
}

ws_value ValuePool::add(ws_value_node node) {
  if (table_.size() == limits::values)
    refuse("the graph grows past the limit of {} values", limits::values);
  Bulk bulk;
  for (const ws_value item : items_of(node)) {
    const Bulk& inner = bulks_[table_.index(item)];
    bulk = {std::max(bulk.nesting, inner.nesting + 1), bulk.items + inner.items};
    if (bulk.nesting > limits::nesting || bulk.items > limits::value_items)
      refuse("a value may be nested {} deep and hold {} items in all", limits::nesting,
             limits::value_items);
  }
  if (node.kind == WS_VALUE_TABLE)
    require_distinct(keys_of(node));
  node.items = arena_.keep(items_of(node)).data();
  node.keys = arena_.keep(keys_of(node)).data();
  bulks_.push_back(bulk);
  return table_.add(node);
}

bool Attributes::set(ValuePool& pool, std::string_view key, ws_value value) {
  const auto entry =
      std::ranges::find_if(entries_, [&](const auto& e) { return same_name(e.first, key); });
  if (value.id == (entry == entries_.end() ? 0 : entry->second.id))
    return false;
  table_ = {};
  if (value.id == 0) {
    entries_.erase(entry);
    return true;
  }
  static_cast<void>(pool[value]);
  if (entry != entries_.end()) {
    entry->second = value;
    return true;
  }
  if (!is_plain_name(key))
    fail("\"{}\" cannot name an attribute", key);
  constexpr size_t usual_count = 6;
  entries_.reserve(usual_count);
  entries_.emplace_back(std::string_view(pool.intern(key), key.size()), value);
  return true;
}

ws_value Attributes::as_table(ValuePool& pool) const {
  if (table_.id == 0) {
    boost::container::small_vector<const char*, 16> keys;
    boost::container::small_vector<ws_value, 16> items;
    for (const auto& [key, item] : entries_) {
      keys.push_back(key.data());
      items.push_back(item);
    }
    table_ = pool.make_table({keys.data(), keys.size()}, {items.data(), items.size()});
  }
  return table_;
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
