// Values from and to JSON.
#pragma once

#include <wavesmith/graph.hpp>

#include <nlohmann/json_fwd.hpp>

namespace wavesmith::host {

using Json = nlohmann::ordered_json;

Json json_of(Value value);
/// Bytes that are not UTF-8 are replaced.
std::string json_text(const Json& json, int indent);
/// On one line.
std::string json_text(Value value);
/// Refuses what is not JSON. A null leaves its key out.
Value parse_json(Graph graph, std::string_view text);

} // namespace wavesmith::host
