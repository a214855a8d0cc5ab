#include "support.hpp"

#include <regex>

namespace wavesmith::testing {

std::vector<std::string> all_matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

} // namespace wavesmith::testing
