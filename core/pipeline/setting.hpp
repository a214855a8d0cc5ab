// What a user wrote in a TOML file or a flag, and where.
#pragma once

#include <wavesmith/value.hpp>

#include <filesystem>

namespace wavesmith::core {

/// One TOML value. Each accessor refuses, naming the place, if it holds something else.
struct Setting {
  std::string key; ///< the items of a list have the list's
  ws_value_kind kind = WS_VALUE_TABLE;
  ws_scalar scalar{};
  std::string text;           ///< of a string, or a flag's value as it was typed
  std::vector<Setting> items; ///< of a list or a table, in the order written
  std::string origin;         ///< the file or the flag
  size_t line = 0;            ///< 0 for a flag, and for a file as a whole
  size_t last_line = 0;

  bool boolean() const;
  int64_t integer(int64_t min, int64_t max) const;
  const std::string& string() const;
  const std::vector<Setting>& list() const;
  const std::vector<Setting>& table() const;

  const Setting* find(std::string_view wanted) const;
  const Setting& at(std::string_view wanted) const;
  /// The items of an optional list or table.
  const std::vector<Setting>& list_at(std::string_view wanted) const;
  const std::vector<Setting>& table_at(std::string_view wanted) const;
  void allow_only(const std::vector<std::string>& keys) const;

  Data data() const;
  std::string place() const;
  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    wavesmith::refuse("{}: {}", place(), fmt::format(format, std::forward<Args>(args)...));
  }
  /// Runs an action, and puts this place before any failure of it.
  template <class Action> auto blame(const Action& action) const {
    try {
      return action();
    } catch (const Error& error) {
      refuse("{}", error.what());
    }
  }
};

Setting parse_toml(std::string_view text, const std::string& file);
Setting read_toml(const std::filesystem::path& file);
/// One value. What is not TOML is taken as a bare word.
Setting parse_value(const std::string& key, const std::string& text, const std::string& origin);
Setting word_setting(const std::string& text, const std::string& origin);

std::string toml_key(std::string_view key);
/// As TOML on one line. An expression becomes a string.
std::string toml_text(Value value);

} // namespace wavesmith::core
