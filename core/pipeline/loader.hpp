// Finds plugins on the search path, loads them and checks what they say about themselves.
#pragma once

#include "core/pipeline/files.hpp"

#include <wavesmith/c/plugin.h>

#include <atomic>
#include <map>
#include <memory>

namespace wavesmith::core {

struct Plugin {
  ws_plugin descriptor;
  std::filesystem::path file;
  bool is_shipped = false;
  /// What `descriptor.invalidates` points to, once the loader has added to it.
  std::shared_ptr<const std::string> invalidated;
  Fields defaults; ///< of its options

  bool is_runner() const {
    return descriptor.role == WS_CODE_RUNNER || descriptor.role == WS_GRAPH_RUNNER;
  }
  /// Whether it is foreign, and was built with headers that call a misspelt name an error.
  bool is_held_to_spelling() const {
    return !is_shipped && WS_HAS(ws_plugin, &descriptor, copies_lists);
  }
  std::span<const ws_function> functions() const {
    return {descriptor.functions, descriptor.function_count};
  }
  std::span<const ws_option> declared_options() const {
    return {descriptor.options, descriptor.option_count};
  }
  bool has_option(std::string_view name, ws_option_type type) const;
  /// Every option, in the order declared: the last setting given for it, or else its default.
  Fields options(const std::vector<Setting>& given) const;
};

/// Indexed by ws_role and by ws_option_type.
inline constexpr std::array<std::string_view, 6> role_names{
    "frontend", "pass", "emitter", "code runner", "graph runner", "machine pass"};
inline constexpr std::array<std::string_view, 5> option_type_names{"bool", "integer", "real",
                                                                   "string", "integers"};

class Loader {
public:
  /// Searches `folders`, then WAVESMITH_PLUGIN_PATH, then the shipped plugins.
  Loader(const Installation& installation, const std::vector<Setting>& folders);

  /// Loads it on first use. `place` says who asks, for messages.
  const Plugin& get(const std::string& name, const std::string& place);
  /// The files of that name on the search path. The first is the plugin, and replaces the others.
  std::vector<std::filesystem::path> files(const std::string& name) const;
  /// Of every plugin file on the search path. This loads none.
  std::vector<std::string> names() const;
  /// Whether the plugin of that name is found, and in another folder than the shipped ones.
  bool is_foreign(const std::string& name) const;

private:
  std::vector<std::filesystem::path> search_path_; ///< the shipped folder is last
  std::vector<Setting> fragile_;
  std::map<std::string, Plugin> loaded_;
};

/// Marks the time during which a plugin's code runs, so that a crash can be laid at its door.
class InsidePlugin {
public:
  explicit InsidePlugin(const char* name) : name_(name) {
    current = name;
    outer_ = std::exchange(innermost, name);
  }
  InsidePlugin(const InsidePlugin&) = delete;
  InsidePlugin& operator=(const InsidePlugin&) = delete;
  ~InsidePlugin() {
    if (on_leaving != nullptr)
      on_leaving(name_);
    current = innermost = outer_;
  }

  static inline std::atomic<const char*> current;
  static inline void (*on_leaving)(const char* name) = nullptr;

private:
  /// Plugins run inside one that asks for an estimate.
  static inline thread_local const char* innermost = nullptr;

  const char* name_;
  const char* outer_;
};

/// Every file that any Loader has loaded, usable or not. They stay until the process exits.
std::vector<std::filesystem::path> loaded_plugin_files();

std::filesystem::path executable_path();
/// The root of the installation that the running executable belongs to.
std::filesystem::path executable_root();

} // namespace wavesmith::core
