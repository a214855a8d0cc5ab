// Values as lines of TOML, and as words for people.
#pragma once

#include "core/pipeline/setting.hpp"

namespace wavesmith::host {

/// `key = value` and a line break, or nothing for an absent value.
inline std::string toml_line(std::string_view key, Value value) {
  return value ? fmt::format("{} = {}\n", core::toml_key(key), core::toml_text(value)) : "";
}

/// As in TOML, but a string has no quotes.
inline std::string bare_text(Value value) {
  return value.kind() == WS_VALUE_STRING ? std::string(value.string()) : core::toml_text(value);
}

} // namespace wavesmith::host
