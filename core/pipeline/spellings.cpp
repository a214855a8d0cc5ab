#include "core/pipeline/spellings.hpp"

#include "core/text/type_spellings.hpp"

#include <wavesmith/draft/suggest.hpp>

#include <sstream>

namespace wavesmith::core {
namespace {

using Keys = std::initializer_list<std::string_view>;

/// Respells every string at or below one of `keys`, or at or below `setting` if `is_type`.
void respell(Setting& setting, Keys keys, bool is_type = false) {
  is_type = is_type || std::ranges::count(keys, setting.key) != 0;
  for (Setting& item : setting.items)
    respell(item, keys, is_type);
  if (!is_type || setting.kind != WS_VALUE_STRING)
    return;
  // A shape may follow the name.
  const std::string& text = setting.text;
  const size_t shape = text.find('[');
  const size_t end =
      shape == std::string::npos ? text.size() : text.find_last_not_of(" [", shape) + 1;
  setting.text =
      setting.blame([&] { return plain_type_name(text.substr(0, end)); }) + text.substr(end);
}

std::string lowered(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::string folded(std::string name) {
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '-' || letter == '_'; });
  return lowered(name);
}

std::vector<std::string> strings_at(const Setting& table, std::string_view key) {
  std::vector<std::string> strings;
  for (const Setting& item : table.list_at(key))
    strings.push_back(item.string());
  return strings;
}

bool is_called(const Setting& table, const std::string& own_name, const std::string& name) {
  return folded(own_name) == folded(name) ||
         std::ranges::count(strings_at(table, "aliases"), folded(name), folded) != 0;
}

} // namespace

void respell_kernel_types(Setting& kernel) {
  for (Setting& part : kernel.items)
    if (part.key == "types")
      respell(part, {}, true);
    else if (part.key == "launch")
      respell(part, {"type"});
}

void respell_target_types(Setting& target) {
  for (Setting& part : target.items)
    if (part.key == "types" || part.key == "flushed_types")
      respell(part, {}, true);
    else if (part.key == "matrix")
      respell(part, {"forms", "type"});
}

ShippedTarget find_shipped_target(const Installation& installation, const Setting& name) {
  const std::filesystem::path folder = installation.configs() / "targets";
  std::error_code unreadable;
  if (is_path(name.string()) || exists(folder / (name.text + ".toml"), unreadable))
    return {name.text};
  std::istringstream parts(name.text);
  std::string machine;
  std::getline(parts, machine, ':');
  for (const std::string& shipped : list_files(folder, ".toml")) {
    const Setting target = read_toml(folder / (shipped + ".toml"));
    const std::vector<Setting>& products = target.table_at("products");
    const auto product = std::ranges::find_if(
        products, [&](const Setting& table) { return is_called(table, table.key, machine); });
    if (product == products.end() && !is_called(target, shipped, machine))
      continue;
    const std::vector<std::string> features = strings_at(target, "features");
    for (std::string feature; std::getline(parts, feature, ':');)
      if (std::ranges::count(features, lowered(feature), lowered) == 0)
        name.refuse("unknown feature '{}' of {}{}", feature, shipped, suggest(feature, features));
    const bool is_usual =
        product == products.end() || product->key == target.at("product").string();
    return {shipped, is_usual ? "" : product->key};
  }
  return {name.text};
}

Setting plain_target_name(const Installation& installation, Setting name) {
  const auto [file, product] = find_shipped_target(installation, name);
  name.text = product.empty() ? file : product;
  return name;
}

} // namespace wavesmith::core
