// What a pass changed in the graph text.
#pragma once

#include <string>

namespace wavesmith::host {

/// A unified difference for people to read, or nothing if there is none. It ignores indentation,
/// so that wrapping a region does not change all its lines, and the header's `after`.
std::string graph_difference(std::string_view before, std::string_view after,
                             std::string_view pass);

} // namespace wavesmith::host
