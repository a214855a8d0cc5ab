// Settings from and to TOML. No other file needs toml++.
#include "core/limits.hpp"
#include "core/pipeline/files.hpp"
#include "core/pipeline/setting.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

namespace wavesmith::core {
namespace {

void read_items(Setting& setting, const toml::table& table, bool has_lines, int depth);

Setting convert(const toml::node& node, std::string key, const std::string& origin, bool has_lines,
                int depth = 0) {
  Setting setting{.key = std::move(key), .origin = origin};
  if (has_lines) {
    setting.line = node.source().begin.line;
    setting.last_line = node.source().end.line;
  }
  if (depth > limits::toml_depth)
    setting.refuse("this is nested more than {} deep", limits::toml_depth);
  if (const auto* table = node.as_table()) {
    read_items(setting, *table, has_lines, depth + 1);
  } else if (const auto* array = node.as_array()) {
    setting.kind = WS_VALUE_LIST;
    for (const toml::node& item : *array)
      setting.items.push_back(convert(item, setting.key, origin, has_lines, depth + 1));
  } else if (const auto* text = node.as_string()) {
    setting.kind = WS_VALUE_STRING;
    setting.text = text->get();
  } else if (const auto* integer = node.as_integer()) {
    setting.kind = WS_VALUE_INTEGER;
    setting.scalar.integer = integer->get();
  } else if (const auto* real = node.as_floating_point()) {
    setting.kind = WS_VALUE_REAL;
    setting.scalar.real = real->get();
  } else if (const auto* truth = node.as_boolean()) {
    setting.kind = WS_VALUE_BOOL;
    setting.scalar.integer = truth->get() ? 1 : 0;
  } else {
    setting.refuse("'{}' cannot be a date or a time", setting.key);
  }
  // The ABI's strings end at a zero, so one would silently lose its tail.
  if ((setting.key + setting.text).find('\0') != std::string::npos)
    setting.refuse("a string cannot hold the character U+0000");
  return setting;
}

void read_items(Setting& setting, const toml::table& table, bool has_lines, int depth) {
  std::vector<const toml::key*> keys;
  for (const auto& entry : table)
    keys.push_back(&entry.first);
  std::ranges::sort(keys, [](const toml::key* a, const toml::key* b) {
    return a->source().begin < b->source().begin;
  });
  for (const toml::key* key : keys)
    setting.items.push_back(
        convert(*table.get(key->str()), std::string(key->str()), setting.origin, has_lines, depth));
}

toml::table parse_within_limits(std::string_view text, const std::string& origin) {
  if (text.size() > limits::toml_bytes)
    refuse("{}: TOML may be at most {} MiB long", origin, limits::toml_bytes >> 20);
  if (std::cmp_greater(std::ranges::count(text, '.'), limits::toml_dots))
    refuse("{}: TOML may hold at most {} dots", origin, limits::toml_dots);
  return toml::parse(text);
}

std::string string_text(std::string_view value) {
  thread_local std::ostringstream text; // making one costs more than all the rest
  text.str("");
  text << toml::toml_formatter(toml::value<std::string>(value),
                               toml::format_flags::allow_unicode_strings);
  return text.str();
}

/// The fewest digits that read back as the same number. toml++ would print 17.
std::string real_text(double value) {
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

} // namespace

Setting parse_toml(std::string_view text, const std::string& file) {
  try {
    Setting document = convert(parse_within_limits(text, file), "", file, true);
    document.line = 0;
    return document;
  } catch (const toml::parse_error& error) {
    // toml++ takes a bare f16 for a misspelt `false`, and i8 for `inf`.
    const auto says = [&](std::string_view words) {
      return error.description().find(words) != std::string_view::npos;
    };
    const bool is_bare = says("expected 'false'") || says("expected 'true'") ||
                         says("expected 'inf'") || says("expected 'nan'") ||
                         says("determine value type");
    refuse("{}:{}:{}: {}", file, error.source().begin.line, error.source().begin.column,
           is_bare ? "this is no TOML value; text needs straight quotes, as in \"f16\""
                   : error.description());
  }
}

Setting read_toml(const std::filesystem::path& file) { return parse_toml(read_file(file), file); }

Setting parse_value(const std::string& key, const std::string& text, const std::string& origin) {
  Setting setting = word_setting(text, origin);
  setting.key = key;
  try {
    const toml::table table = parse_within_limits("value = " + text, origin);
    if (table.size() == 1)
      setting = convert(*table.get("value"), key, origin, false);
  } catch (const toml::parse_error&) {
    return setting;
  }
  if (setting.kind != WS_VALUE_STRING)
    setting.text = text;
  return setting;
}

std::string toml_key(std::string_view key) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  });
  return bare ? std::string(key) : string_text(key);
}

std::string toml_text(Value value) {
  std::string items;
  const auto add = [&](const std::string& item) { items += (items.empty() ? "" : ", ") + item; };
  switch (value.kind()) {
  case WS_VALUE_BOOL: return fmt::format("{}", value.boolean());
  case WS_VALUE_INTEGER: return std::to_string(value.integer());
  case WS_VALUE_REAL: return real_text(value.real());
  case WS_VALUE_STRING: return string_text(value.string());
  case WS_VALUE_EXPR: return string_text(value.expr().text());
  case WS_VALUE_LIST:
    for (const Value item : value.items())
      add(toml_text(item));
    return "[" + items + "]";
  default:
    for (const auto& [key, item] : value.entries())
      add(toml_key(key) + " = " + toml_text(item));
    return "{ " + items + " }";
  }
}

} // namespace wavesmith::core
