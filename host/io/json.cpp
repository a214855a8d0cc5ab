#include "host/io/json.hpp"

#include <nlohmann/json.hpp>

namespace wavesmith::host {
namespace {

Data data_of(const Json& json) {
  if (json.is_boolean())
    return json.get<bool>();
  if (json.is_number())
    return json.is_number_float() ? Data(json.get<double>()) : Data(json.get<int64_t>());
  if (json.is_string())
    return json.get<std::string>();
  std::vector<Data> items;
  Fields fields;
  for (const auto& [key, item] : json.items())
    if (json.is_array())
      items.push_back(data_of(item));
    else if (!item.is_null())
      fields.emplace_back(key, data_of(item));
  return json.is_array() ? Data(items) : Data(fields);
}

} // namespace

Json json_of(Value value) {
  Json result = value.kind() == WS_VALUE_LIST ? Json::array() : Json::object();
  switch (value.kind()) {
  case WS_VALUE_BOOL: return value.boolean();
  case WS_VALUE_INTEGER: return value.integer();
  case WS_VALUE_REAL: return value.real();
  case WS_VALUE_STRING: return value.string();
  case WS_VALUE_EXPR: return value.expr().text();
  case WS_VALUE_LIST:
    for (const Value item : value.items())
      result.push_back(json_of(item));
    return result;
  default:
    for (const auto& [key, item] : value.entries())
      result[std::string(key)] = json_of(item);
    return result;
  }
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string json_text(Value value) { return json_text(json_of(value), -1); }

Value parse_json(Graph graph, std::string_view text) {
  try {
    return graph.value(data_of(Json::parse(text)));
  } catch (const Json::exception& error) {
    refuse("{}", error.what());
  }
}

} // namespace wavesmith::host
