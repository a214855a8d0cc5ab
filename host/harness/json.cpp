// Queries of JSON, so that a suite need not compile a parser.
#include "host/harness/reply.hpp"

#include <nlohmann/json.hpp>

using namespace wavesmith;
using namespace wavesmith::harness;
using nlohmann::json;

ws_test_reply ws_test_json(const char* document, const char* pointer, ws_test_query query) {
  return guarded([&]() -> ws_test_reply {
    const json root = json::parse(document, nullptr, false);
    if (root.is_discarded())
      fail("this is not JSON: \"{}\"", document);
    const json::json_pointer place(pointer);
    if (query == WS_JSON_HAS)
      return number(root.contains(place));
    const json found = root.contains(place) ? root.at(place) : json();
    if (query == WS_JSON_BOOLEAN && found.is_boolean())
      return number(found.get<bool>());
    if (query == WS_JSON_INTEGER && found.is_number_integer())
      return number(found.get<int64_t>());
    if (query == WS_JSON_REAL && found.is_number())
      return {.number = {.real = found.get<double>()}};
    if (query == WS_JSON_STRING && found.is_string())
      return text(found.get<std::string>());
    if (query == WS_JSON_SIZE && found.is_structured())
      return number(static_cast<int64_t>(found.size()));
    fail("nothing of the expected type is at {} in {}", pointer, document);
  });
}
