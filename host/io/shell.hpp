// Commands that we print for the user to paste.
#pragma once

#include <algorithm>
#include <string>

namespace wavesmith::host {

/// The text as one word of a POSIX shell, in quotes only if it needs them.
inline std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=/.,:").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain))
    return std::string(text);
  std::string word = "'";
  for (const char letter : text)
    word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

} // namespace wavesmith::host
