// wavesmith plugins: lists the plugins on the search path, or describes one.
#include "core/pipeline/contract.hpp"
#include "host/commands/commands.hpp"
#include "host/io/fingerprint.hpp"
#include "host/io/standard_output.hpp"
#include "host/job/job.hpp"

namespace wavesmith::host {
namespace {

std::array<std::pair<const char*, const char*>, 4> contract_of(const ws_plugin& plugin) {
  return {{{"needs", plugin.needs},
           {"excludes", plugin.excludes},
           {"establishes", plugin.establishes},
           {"invalidates", plugin.invalidates}}};
}

std::vector<std::string> replaced_files(const core::Loader& loader, const core::Plugin& plugin) {
  const std::vector<std::filesystem::path> files = loader.files(plugin.descriptor.name);
  return {files.begin() + (files.empty() ? 0 : 1), files.end()};
}

Fields fields_of(const core::Loader& loader, const core::Plugin& plugin) {
  const ws_plugin& about = plugin.descriptor;
  std::vector<Fields> options;
  options.reserve(about.option_count);
  for (const ws_option& option : plugin.declared_options())
    options.push_back({{"name", option.name},
                       {"type", core::option_type_names.at(option.type)},
                       {"default", plugin.defaults[options.size()].second},
                       {"help", option.help}});
  Fields fields{{"name", about.name},
                {"version", about.version},
                {"summary", about.summary},
                {"role", core::role_names.at(about.role)},
                {"file", plugin.file.string()},
                {"replaces", replaced_files(loader, plugin)},
                {"xxh128", plugin_fingerprint(plugin)},
                {"options", options}};
  std::vector<Fields> functions;
  for (const ws_function& function : plugin.functions())
    functions.push_back({{"name", function.name},
                         {"arity", function.arity},
                         {"definition", function.definition},
                         {"ulps", function.ulps},
                         {"absolute_error", function.absolute_error}});
  fields.emplace_back("functions", functions);
  for (const auto& [key, properties] : contract_of(about))
    fields.emplace_back(key, core::split_properties(properties));
  return fields;
}

void describe(const core::Loader& loader, const core::Plugin& plugin) {
  const ws_plugin& about = plugin.descriptor;
  print_result("{} {} ({}): {}\n\n{:<13}{}\n", about.name, about.version,
               core::role_names.at(about.role), about.summary, "file", plugin.file.string());
  for (const std::string& file : replaced_files(loader, plugin))
    print_result("{:<13}{}\n", "replaces", file);
  print_result("{:<13}{}\n", "xxh128", plugin_fingerprint(plugin));
  for (const auto& [key, properties] : contract_of(about))
    print_result("{:<13}{}\n", key, properties != nullptr ? properties : "-");
  for (const ws_function& function : plugin.functions())
    print_result("{:<13}{}({}) = {}, within {} ulps and {}\n", "function", function.name,
                 function.arity == 1 ? "x" : "x, y", function.definition, function.ulps,
                 function.absolute_error);
  for (const ws_option& option : plugin.declared_options())
    print_result("\n{} = {}  ({})\n    {}\n", option.name, option.default_value,
                 core::option_type_names.at(option.type), option.help);
}

/// Shipped plugins take a line, and others a second that says where they come from.
void summarise(const core::Loader& loader, const core::Plugin& plugin, bool is_shipped) {
  const ws_plugin& about = plugin.descriptor;
  print_result("{:<26}{:<14}{}\n", about.name, core::role_names.at(about.role), about.summary);
  if (!is_shipped)
    print_result("  from {}\n", plugin.file.string());
  for (const std::string& file : replaced_files(loader, plugin))
    print_result("  replaces {}\n", file);
}

/// A file that is no usable plugin is reported, and does not hide the others.
int list(core::Loader& loader, const std::filesystem::path& shipped, Graph graph, bool json) {
  std::vector<Fields> plugins;
  std::vector<std::string> errors;
  for (const std::string& name : loader.names()) {
    try {
      const core::Plugin& plugin = loader.get(name, "plugins");
      plugins.push_back(fields_of(loader, plugin));
      if (!json)
        summarise(loader, plugin, plugin.file.parent_path() == shipped);
    } catch (const Error& error) {
      fmt::print(stderr, "wavesmith: {}\n", errors.emplace_back(error.what()));
    }
  }
  Fields result{{"ok", errors.empty()}, {"plugins", plugins}};
  if (!errors.empty())
    result.emplace_back("error", Fields{{"kind", "refused"}, {"message", errors[0]}});
  if (json)
    print_json(graph.value(result));
  return errors.empty() ? 0 : static_cast<int>(WS_REFUSED);
}

} // namespace

int plugins_command(const Flags& flags) {
  const core::Installation installation(core::executable_root());
  const core::Pipeline pipeline =
      flags.pipeline.empty() ? core::Pipeline() : read_pipeline(installation, flags);
  core::Loader loader(installation, plugin_folders(flags, pipeline));
  const core::Context context;
  if (flags.file.empty())
    return list(loader, installation.plugins(), context.graph(), flags.json);

  const core::Plugin& plugin = loader.get(flags.file, "plugins " + flags.file);
  Fields fields = fields_of(loader, plugin);
  fields.emplace(fields.begin(), "ok", true);
  if (flags.json)
    print_json(context.graph().value(fields));
  else
    describe(loader, plugin);
  return 0;
}

} // namespace wavesmith::host
