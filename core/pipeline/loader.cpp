#include "core/pipeline/loader.hpp"

#include "core/pipeline/contract.hpp"
#include "core/pipeline/functions.hpp"

#include <wavesmith/draft/suggest.hpp>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <ranges>
#include <sstream>

namespace wavesmith::core {
namespace {

namespace fs = std::filesystem;

constexpr const char* entry_symbol = "wavesmith_plugin";
/// The fields after these are optional.
constexpr size_t least_descriptor_size = offsetof(ws_plugin, assemble) + sizeof(void (*)());

std::mutex loaded_files_mutex;
/// Each stays loaded, so that a process pays for it once. An unusable one has no Plugin.
std::map<std::string, std::optional<Plugin>> loaded_files;

Data typed_value(const ws_option& option, const Setting& setting) {
  switch (option.type) {
  case WS_OPTION_BOOL: return setting.boolean();
  case WS_OPTION_INTEGER: return setting.integer(INT64_MIN, INT64_MAX);
  case WS_OPTION_REAL:
    if (setting.kind == WS_VALUE_INTEGER)
      return static_cast<double>(setting.scalar.integer);
    if (setting.kind != WS_VALUE_REAL)
      setting.refuse("'{}' takes a number", setting.key);
    return setting.scalar.real;
  case WS_OPTION_STRING: return setting.line == 0 ? setting.text : setting.string();
  default:
    if (setting.kind != WS_VALUE_LIST ||
        std::ranges::count(setting.items, ws_value_kind{WS_VALUE_INTEGER}, &Setting::kind) !=
            std::ssize(setting.items))
      setting.refuse("'{}' takes a list of whole numbers, such as [2, 2]", setting.key);
    return setting.data();
  }
}

void require_field(const void* field, std::string_view name) {
  if (field == nullptr)
    refuse("its descriptor's '{}' is null", name);
}

void check_options(const ws_plugin& descriptor) {
  if (descriptor.option_count != 0)
    require_field(descriptor.options, "options");
  for (uint32_t i = 0; i < descriptor.option_count; ++i) {
    const ws_option& option = descriptor.options[i];
    require_field(option.name, fmt::format("options[{}].name", i));
    require_field(option.default_value, fmt::format("options[{}].default_value", i));
    require_field(option.help, fmt::format("options[{}].help", i));
    if (option.type >= option_type_names.size())
      refuse("its option '{}' has the unknown type {}", option.name, option.type);
  }
}

/// Reads no field before it knows that the descriptor has it.
void check_descriptor(const ws_plugin& descriptor, const std::string& name) {
  if (descriptor.abi_version != WS_ABI_VERSION)
    refuse("it was built for ABI version {}, but this wavesmith has version {}",
           descriptor.abi_version, WS_ABI_VERSION);
  if (descriptor.struct_size < least_descriptor_size)
    refuse("its descriptor's 'struct_size' is {}; set it to WS_PLUGIN_SIZE",
           descriptor.struct_size);
  if (descriptor.api_size > sizeof(ws_api))
    refuse("it was built for a newer wavesmith than {}, and needs functions that this one lacks",
           WAVESMITH_VERSION);
  require_field(descriptor.name, "name");
  require_field(descriptor.version, "version");
  require_field(descriptor.summary, "summary");
  if (descriptor.name != name)
    refuse("it calls itself '{0}', so its file must be {0}.so", descriptor.name);
  if (descriptor.role >= role_names.size())
    refuse("it has the unknown role {}", descriptor.role);
  if (descriptor.role == WS_CODE_RUNNER || descriptor.role == WS_GRAPH_RUNNER)
    require_field(reinterpret_cast<const void*>(descriptor.run), "run");
  else
    require_field(reinterpret_cast<const void*>(descriptor.apply), "apply");
  check_options(descriptor);
}

Plugin load(const fs::path& file, const std::string& name) {
  const InsidePlugin inside(name.c_str());
  std::error_code failed;
  const auto mode =
      boost::dll::load_mode::rtld_now | static_cast<boost::dll::load_mode::type>(RTLD_NODELETE);
  const boost::dll::shared_library library(file, failed, mode);
  if (failed) {
    const char* cause = dlerror();
    std::string_view reason = cause != nullptr ? cause : "it is not a shared object";
    if (reason.starts_with(file.string() + ": "))
      reason.remove_prefix(file.string().size() + 2);
    refuse("it cannot be loaded ({})", reason);
  }
  {
    const std::scoped_lock lock(loaded_files_mutex);
    loaded_files.try_emplace(file);
  }
  if (!library.has(entry_symbol))
    refuse("it does not export the symbol '{}'", entry_symbol);
  const auto& descriptor = library.get<const ws_plugin>(entry_symbol);
  check_descriptor(descriptor, name);
  Plugin plugin{{}, file}; // fields that it was built without stay null
  std::memcpy(&plugin.descriptor, &descriptor,
              std::min<size_t>(descriptor.struct_size, WS_PLUGIN_SIZE));
  check_functions(plugin);
  for (const ws_option& option : plugin.declared_options())
    plugin.defaults.emplace_back(
        option.name,
        typed_value(option, parse_value(option.name, option.default_value, "a default is wrong")));
  return plugin;
}

Plugin load_once(const fs::path& file, const std::string& name) {
  std::unique_lock lock(loaded_files_mutex);
  if (const auto known = loaded_files.find(file); known != loaded_files.end())
    if (const std::optional<Plugin>& plugin = known->second)
      return *plugin;
  lock.unlock();
  Plugin plugin = load(file, name);
  lock.lock();
  loaded_files[file] = plugin;
  return plugin;
}

/// So that a machine pass which says nothing of waits and hazards cannot stand after them.
void invalidate_unless_stated(Plugin& plugin, const std::vector<Setting>& fragile) {
  ws_plugin& descriptor = plugin.descriptor;
  std::string all = descriptor.invalidates != nullptr ? descriptor.invalidates : "";
  for (const Setting& property : fragile) {
    const auto states = [&](const char* field) {
      return std::ranges::count(split_properties(field), property.string()) != 0;
    };
    if (std::ranges::none_of(std::array{descriptor.needs, descriptor.excludes,
                                        descriptor.establishes, descriptor.invalidates},
                             states))
      all += (all.empty() ? "" : " ") + property.text;
  }
  plugin.invalidated = std::make_shared<const std::string>(all);
  descriptor.invalidates = all.empty() ? nullptr : plugin.invalidated->c_str();
}

} // namespace

bool Plugin::has_option(std::string_view name, ws_option_type type) const {
  return std::ranges::any_of(declared_options(), [&](const ws_option& option) {
    return option.name == name && option.type == type;
  });
}

Fields Plugin::options(const std::vector<Setting>& given) const {
  const std::span declared = declared_options();
  Fields values = defaults;
  std::vector<std::string> known;
  for (const ws_option& option : declared)
    known.emplace_back(option.name);
  for (const Setting& setting : given) {
    const size_t index = std::ranges::find(known, setting.key) - known.begin();
    if (index == known.size())
      setting.refuse("{} has no option '{}'{}", descriptor.name, setting.key,
                     suggest(setting.key, known));
    values[index].second = typed_value(declared[index], setting);
  }
  return values;
}

Loader::Loader(const Installation& installation, const std::vector<Setting>& folders)
    : fragile_(installation.default_for("fragile").list()) {
  for (const Setting& folder : folders) {
    std::error_code unreadable;
    if (!fs::is_directory(path_in(folder), unreadable))
      folder.refuse("there is no plugin folder {}", path_in(folder).string());
    search_path_.push_back(fs::absolute(path_in(folder)));
  }
  const char* variable = std::getenv("WAVESMITH_PLUGIN_PATH");
  std::istringstream entries(variable != nullptr ? variable : "");
  for (std::string entry; std::getline(entries, entry, ':');)
    if (!entry.empty()) // Unlike in PATH, this does not mean the current folder.
      search_path_.push_back(fs::absolute(entry));
  search_path_.push_back(installation.plugins());
}

const Plugin& Loader::get(const std::string& name, const std::string& place) {
  if (const auto found = loaded_.find(name); found != loaded_.end())
    return found->second;
  if (name.find('/') != std::string::npos)
    refuse("{}: give a plugin by its name, and its folder with plugin_path or --plugin-path",
           place);
  const std::vector<fs::path> found = files(name);
  if (found.empty()) {
    std::string searched;
    for (const fs::path& folder : search_path_)
      searched += (searched.empty() ? "" : ", ") + folder.string();
    refuse("{0}: unknown plugin '{1}' (no {1}.so in {2}){3}", place, name, searched,
           suggest(name, names()));
  }
  try {
    Plugin plugin = load_once(found[0], name);
    plugin.is_shipped = !is_foreign(name);
    if (plugin.descriptor.role == WS_MACHINE_PASS)
      invalidate_unless_stated(plugin, fragile_);
    return loaded_.emplace(name, std::move(plugin)).first->second;
  } catch (const Error& error) {
    refuse("{}: {} is not a usable plugin: {}", place, found[0].string(), error.what());
  }
}

std::vector<fs::path> Loader::files(const std::string& name) const {
  std::vector<fs::path> found;
  for (const fs::path& folder : search_path_) {
    const fs::path file = folder / (name + ".so");
    std::error_code unreadable;
    const auto is_same = [&](const fs::path& other) {
      return fs::equivalent(file, other, unreadable);
    };
    // A dangling link counts, so that it never lets a later folder win in silence.
    if (fs::exists(fs::symlink_status(file, unreadable)) && std::ranges::none_of(found, is_same))
      found.push_back(file);
  }
  return found;
}

bool Loader::is_foreign(const std::string& name) const {
  if (search_path_.size() == 1)
    return false;
  const std::vector<fs::path> found = files(name);
  std::error_code unreadable;
  return !found.empty() && !fs::equivalent(found[0].parent_path(), search_path_.back(), unreadable);
}

std::vector<std::string> Loader::names() const {
  std::vector<std::string> result;
  for (const fs::path& folder : search_path_)
    for (const std::string& name : list_files(folder, ".so"))
      result.push_back(name);
  std::ranges::sort(result);
  result.erase(std::ranges::unique(result).begin(), result.end());
  return result;
}

std::vector<fs::path> loaded_plugin_files() {
  const std::scoped_lock lock(loaded_files_mutex);
  const auto files = std::views::keys(loaded_files);
  return {files.begin(), files.end()};
}

fs::path executable_path() { return boost::dll::program_location(); }
fs::path executable_root() { return executable_path().parent_path().parent_path(); }

} // namespace wavesmith::core
