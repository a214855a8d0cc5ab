#include "host/job/pipeline_text.hpp"

#include "host/io/fingerprint.hpp"
#include "host/io/toml_lines.hpp"

namespace wavesmith::host {
namespace {

std::string quoted(Graph graph, const Data& data) { return core::toml_text(graph.value(data)); }

std::string table_text(Graph graph, const std::string& name, const Fields& fields) {
  std::string text = fields.empty() ? "" : fmt::format("[{}]\n", name);
  for (const auto& [key, value] : fields)
    text += toml_line(key, graph.value(value));
  return text;
}

/// Of several values for one option, the last counts.
Fields last_values(const std::vector<core::Setting>& settings) {
  Fields fields;
  for (const core::Setting& setting : settings) {
    std::erase_if(fields, [&](const auto& field) { return field.first == setting.key; });
    fields.emplace_back(setting.key, setting.data());
  }
  return fields;
}

} // namespace

std::string pipeline_text(Graph graph, const std::vector<core::Step>& steps,
                          const std::vector<core::Setting>& plugin_folders) {
  std::vector<std::string> folders;
  folders.reserve(plugin_folders.size());
  for (const core::Setting& folder : plugin_folders)
    folders.push_back(std::filesystem::absolute(core::path_in(folder)));
  std::string text = folders.empty() ? "" : toml_line("plugin_path", graph.value(folders));
  for (const char* key : {"for_size", "invariant"})
    text += toml_line(key, graph.root().get(key));
  // Skips change the numbers of repeats, so they are counted afresh.
  std::map<std::string, int> uses;
  for (const core::Step& step : steps) {
    const bool is_frontend = step.plugin->descriptor.role == WS_FRONTEND;
    text += (is_frontend ? "frontend = " : "\n[[pass]]\nname = ") + quoted(graph, step.name) + "\n";
    const int use = ++uses[step.name];
    const bool repeats = std::ranges::count(steps, step.name, &core::Step::name) > 1;
    const std::string table =
        repeats ? quoted(graph, fmt::format("{}#{}", step.name, use)) : core::toml_key(step.name);
    text += table_text(graph, "options." + table, step.options) +
            table_text(graph, "retry." + table, last_values(step.on_retry));
  }
  return text;
}

std::string unplanned_pipeline_text(Graph graph, const core::Pipeline& pipeline, bool with_passes) {
  std::vector<std::string> skipped;
  std::string passes;
  std::string tables;
  for (const core::Step& step : pipeline.steps) {
    const bool repeats = std::ranges::count(pipeline.steps, step.name, &core::Step::name) > 1;
    const std::string label = step.label + (repeats && step.label == step.name ? "#1" : "");
    if (!step.skipped_at.empty())
      skipped.push_back(label);
    passes += (passes.empty() ? "frontend = " : "\n[[pass]]\nname = ") + quoted(graph, step.name) +
              (step.gives_way ? "\ngives_way = true\n" : "\n");
    for (const auto& [kind, settings] :
         {std::pair{"options.", &step.settings}, {"retry.", &step.on_retry}})
      if (!settings->empty())
        tables += "\n" + table_text(graph, kind + core::toml_key(label), last_values(*settings));
  }
  std::string text = skipped.empty() ? "" : toml_line("skip", graph.value(skipped));
  for (const auto& [key, setting] :
       {std::pair{"for_size", &pipeline.for_size}, {"invariant", &pipeline.invariant}})
    if (setting->has_value())
      text += toml_line(key, graph.value(setting->value_or(core::Setting()).data()));
  return text + (with_passes ? passes : "") + tables;
}

std::string provenance_text(Graph graph, const std::vector<core::Step>& steps,
                            const core::Pipeline& pipeline) {
  Fields about{{"wavesmith", WAVESMITH_VERSION},
               {"pipeline", pipeline.files.front().stem().string()}};
  for (const char* key : {"for_size", "invariant"})
    if (const Value value = graph.root().get(key))
      about.emplace_back(key, value);
  std::string text = "\n" + table_text(graph, "built_with", about) + "plugins = [\n";
  for (const core::Step& step : steps) {
    Fields fields{{"name", step.name},
                  {"version", step.plugin->descriptor.version},
                  {"xxh128", plugin_fingerprint(*step.plugin)}};
    if (!step.options.empty())
      fields.emplace_back("options", step.options);
    text += fmt::format("  {},\n", quoted(graph, fields));
  }
  return text + "]\n";
}

} // namespace wavesmith::host
