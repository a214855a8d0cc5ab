// A verdict, for people.
#pragma once

#include "host/check/checker.hpp"

namespace wavesmith::host {

/// Titles and their texts, ending with the result. A line with no title goes on from the one above.
std::vector<std::pair<std::string, std::string>> check_lines(const Verdict& verdict);

} // namespace wavesmith::host
