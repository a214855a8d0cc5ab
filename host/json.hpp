// Values from and to JSON.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::host {

/// On one line. Bytes that are not UTF-8 are replaced.
std::string json_text(Value value);
/// Refuses what is not JSON. A null leaves its key out.
Value parse_json(Graph graph, std::string_view text);

} // namespace wavesmith::host
