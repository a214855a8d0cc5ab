// A runner's `model` report in words.
#pragma once

#include <wavesmith/value.hpp>

namespace wavesmith::host {

/// Titles and texts, a line each.
std::vector<std::pair<std::string, std::string>> model_lines(Value model);

} // namespace wavesmith::host
