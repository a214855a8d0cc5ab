#include "core/pipeline/setting.hpp"

#include <wavesmith/draft/suggest.hpp>

namespace wavesmith::core {
namespace {

void require(const Setting& setting, ws_value_kind kind, std::string_view expected) {
  if (setting.kind != kind)
    setting.refuse("'{}' takes {}", setting.key, expected);
}

const std::vector<Setting> no_items;

} // namespace

bool Setting::boolean() const {
  require(*this, WS_VALUE_BOOL, "true or false");
  return scalar.integer != 0;
}

int64_t Setting::integer(int64_t min, int64_t max) const {
  require(*this, WS_VALUE_INTEGER, "a whole number");
  const int64_t value = scalar.integer;
  if (value < min || value > max)
    refuse("'{}' takes a number from {} to {}, not {}", key, min, max, value);
  return value;
}

const std::string& Setting::string() const {
  require(*this, WS_VALUE_STRING, "a string in quotes");
  return text;
}

const std::vector<Setting>& Setting::list() const {
  if (kind == WS_VALUE_TABLE)
    refuse("'{0}' takes a list in square brackets; a list of tables has [[{0}]] above each", key);
  require(*this, WS_VALUE_LIST, "a list in square brackets");
  return items;
}

const std::vector<Setting>& Setting::table() const {
  require(*this, WS_VALUE_TABLE, "a table");
  return items;
}

const Setting* Setting::find(std::string_view wanted) const {
  const auto found = std::ranges::find(table(), wanted, &Setting::key);
  return found == items.end() ? nullptr : &*found;
}

const Setting& Setting::at(std::string_view wanted) const {
  const Setting* found = find(wanted);
  if (found != nullptr)
    return *found;
  for (const Setting& item : items)
    if (key.empty() && item.kind == WS_VALUE_TABLE && item.find(wanted) != nullptr)
      item.at(wanted).refuse("here '{}' is part of [{}]; move it above the first table", wanted,
                             item.key);
  refuse("the key '{}' is missing{}", wanted, key.empty() ? "" : " from " + key);
}

const std::vector<Setting>& Setting::list_at(std::string_view wanted) const {
  return find(wanted) != nullptr ? at(wanted).list() : no_items;
}

const std::vector<Setting>& Setting::table_at(std::string_view wanted) const {
  return find(wanted) != nullptr ? at(wanted).table() : no_items;
}

void Setting::allow_only(const std::vector<std::string>& keys) const {
  for (const Setting& item : table())
    if (std::ranges::find(keys, item.key) == keys.end())
      item.refuse("unknown key '{}'{}{}", item.key, key.empty() ? "" : " in " + key,
                  suggest(item.key, keys));
}

Data Setting::data() const {
  switch (kind) {
  case WS_VALUE_BOOL: return boolean();
  case WS_VALUE_INTEGER: return scalar.integer;
  case WS_VALUE_REAL: return scalar.real;
  case WS_VALUE_STRING: return text;
  default: break;
  }
  std::vector<Data> values;
  Fields fields;
  for (const Setting& item : items) {
    if (kind == WS_VALUE_LIST)
      values.push_back(item.data());
    else
      fields.emplace_back(item.key, item.data());
  }
  return kind == WS_VALUE_LIST ? Data(values) : Data(fields);
}

std::string Setting::place() const {
  return line == 0 ? origin : fmt::format("{}:{}", origin, line);
}

Setting word_setting(const std::string& text, const std::string& origin) {
  return {.kind = WS_VALUE_STRING, .text = text, .origin = origin};
}

} // namespace wavesmith::core
