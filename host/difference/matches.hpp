// Which lines two texts have in common.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace wavesmith::host {

/// A line's number in the old text, and in the new.
using Match = std::pair<size_t, size_t>;

/// In the order of both. Lines that each text has once are the anchors, so it takes about linear
/// time even where a pass has rewritten everything.
std::vector<Match> matching_lines(std::span<const std::string_view> before,
                                  std::span<const std::string_view> after);

} // namespace wavesmith::host
