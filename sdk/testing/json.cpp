#include <wavesmith/testing.hpp>

#include <nlohmann/json.hpp>

namespace wavesmith::testing {
namespace {

using Pointer = nlohmann::json::json_pointer;

nlohmann::json parsed(const std::string& text) {
  if (!nlohmann::json::accept(text))
    fail("this is not JSON: \"{}\"", text);
  return nlohmann::json::parse(text);
}

nlohmann::json at(const std::string& text, const std::string& pointer,
                  bool (nlohmann::json::*has_type)() const noexcept) {
  const nlohmann::json document = parsed(text);
  if (!document.contains(Pointer(pointer)) || !(document.at(Pointer(pointer)).*has_type)())
    fail("nothing of the expected type is at {} in {}", pointer, text);
  return document.at(Pointer(pointer));
}

} // namespace

bool Json::has(const std::string& pointer) const {
  return parsed(text_).contains(Pointer(pointer));
}

bool Json::boolean(const std::string& pointer) const {
  return at(text_, pointer, &nlohmann::json::is_boolean);
}

int64_t Json::integer(const std::string& pointer) const {
  return at(text_, pointer, &nlohmann::json::is_number_integer);
}

double Json::real(const std::string& pointer) const {
  return at(text_, pointer, &nlohmann::json::is_number);
}

std::string Json::string(const std::string& pointer) const {
  return at(text_, pointer, &nlohmann::json::is_string);
}

size_t Json::size(const std::string& pointer) const {
  return at(text_, pointer, &nlohmann::json::is_structured).size();
}

} // namespace wavesmith::testing
