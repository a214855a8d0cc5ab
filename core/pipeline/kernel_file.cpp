#include "core/pipeline/kernel_file.hpp"

#include "core/limits.hpp"
#include "core/pipeline/format_key.hpp"
#include "core/pipeline/spellings.hpp"

#include <sstream>

namespace wavesmith::core {

std::vector<std::string> kernel_file_keys() {
  return {"format", "name",      "compute", "types",     "sizes",
          "assume", "functions", "launch",  "built_with"};
}

void check_kernel_name(const Setting& name) {
  const std::string& text = name.string();
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (text.empty() || text.size() > 200 || (text[0] >= '0' && text[0] <= '9') ||
      !std::ranges::all_of(text, is_plain))
    name.refuse("the name '{}' must be a C identifier of at most 200 letters, digits and '_'",
                text);
}

Setting parse_kernel_file(std::string_view text, const std::string& file, bool drops_others) {
  Setting source = parse_toml(text, file);
  check_format(source, kernel_format);
  if (const Setting* launch = source.find("launch"))
    check_format(*launch, launch_format);
  if (drops_others)
    std::erase_if(source.items,
                  [](const Setting& item) { return !formula::has(kernel_file_keys(), item.key); });
  source.allow_only(kernel_file_keys());
  check_kernel_name(source.at("name"));
  respell_kernel_types(source);
  return source;
}

formula::Signature signature_within_limits(Value header) {
  const auto check = [](size_t count, size_t most, std::string_view what) {
    if (count > most)
      throw formula::KeyError("compute",
                              fmt::format("a formula may have at most {} {}", most, what));
  };
  if (const Value text = header["compute"]; text && text.kind() == WS_VALUE_STRING)
    check(text.string().size(), limits::formula_bytes, "bytes");
  formula::Signature signature(header);
  check(signature.indices.size(), limits::formula_indices, "indices");
  for (const formula::Tensor& tensor : signature.tensors)
    check(tensor.indices.size(), limits::formula_indices, "axes in a tensor");
  return signature;
}

std::string place_of(const formula::KeyError& error, const Setting& source) {
  const Setting* setting = &source;
  std::istringstream path(error.key());
  for (std::string key; std::getline(path, key, '.');)
    if (setting->kind == WS_VALUE_TABLE && setting->find(key) != nullptr)
      setting = setting->find(key);
  // TOML drops a line break that opens a string, so count back from the string's end.
  const size_t breaks = std::ranges::count(setting->text, '\n');
  if (breaks == 0 || setting->last_line < setting->line + breaks)
    return setting->place();
  return fmt::format("{}:{}", setting->origin, setting->last_line - breaks + error.line());
}

} // namespace wavesmith::core
