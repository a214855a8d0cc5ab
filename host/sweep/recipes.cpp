#include "host/sweep/recipes.hpp"

#include "host/io/fingerprint.hpp"
#include "host/io/output_files.hpp"

#include <fmt/format.h>

namespace wavesmith::host::sweep {
namespace {

namespace fs = std::filesystem;
using core::Setting;
using core::Step;

std::string anchored(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

/// A shipped name, or a path that works from any folder.
std::string name_in(const Setting& value) {
  return core::is_path(value.text) ? anchored(core::path_in(value)) : value.text;
}

std::string hash_of(const std::vector<std::string>& files, const Flags& given) {
  std::string text = fmt::format("{} {}", given.runner, given.data.seed);
  for (const auto& words :
       {files, given.settings, given.skips, given.for_sizes, given.data.sizes, given.data.scalars})
    text += fmt::format("\n\n{}", fmt::join(words, "\n"));
  return fingerprint(text);
}

} // namespace

Recipes::Recipes(const Experiment& experiment, std::vector<fs::path> merged)
    : experiment_(experiment), merged_(std::move(merged)) {
  const auto needs_setup = [](const Axis& axis) {
    return axis.subject == Subject::Target || axis.subject == Subject::Pipeline;
  };
  for (const Variant& variant : experiment.spread({experiment.blank()}, needs_setup)) {
    setup(experiment.baseline_of(variant).value_or(variant));
    setup(variant);
  }
}

Setup& Recipes::setup(const Variant& variant) {
  Flags flags{.file = anchored(core::path_in(experiment_.kernel)),
              .runner = experiment_.runner ? experiment_.runner->string() : ""};
  std::ranges::transform(experiment_.plugin_path, std::back_inserter(flags.plugin_path), anchored);
  std::string pipeline;
  for (const Choice* choice : experiment_.choices(variant)) {
    if (choice->subject == Subject::Target || choice->subject == Subject::Pipeline)
      (choice->subject == Subject::Target ? flags.target : flags.pipeline) = name_in(choice->value);
    pipeline = choice->subject == Subject::Pipeline ? choice->value.text : pipeline;
  }
  // Two pipelines may have different plugins of one name, so each has a place of its own.
  const fs::path kept_place = fs::path("plugins") / fingerprint(pipeline).substr(0, 12);
  for (const fs::path& folder : merged_)
    flags.kept_plugins.push_back(folder / kept_place);
  return setups_.try_emplace({flags.target, flags.pipeline}, flags, experiment_.runner, kept_place)
      .first->second;
}

void Recipes::keep_plugins(const fs::path& folder) {
  for (auto& [names, one] : setups_) {
    OutputStreams copies;
    for (const fs::path& file : one.foreign_files()) {
      const fs::path copy = folder / one.kept_place / file.filename();
      if (!fs::is_regular_file(copy) || file_fingerprint(copy) != file_fingerprint(file))
        copies.emplace_back(copy, std::bind_front(copy_bytes, file));
    }
    write_streams(copies, anything);
  }
}

bool Recipes::lacks_plugins() {
  for (auto& [names, one] : setups_)
    for (const Step& step : one.plugins)
      if (step.skipped_at.empty() && one.job.loader().files(step.name).empty())
        return true;
  return false;
}

std::vector<Step> Recipes::running(const Variant& variant) {
  std::vector<Step> steps = setup(variant).plugins;
  std::erase_if(steps, [](const Step& step) { return !step.skipped_at.empty(); });
  for (const Choice* choice : experiment_.choices(variant))
    if (choice->subject == Subject::Skip)
      for (const Setting& pass : choice->value.items)
        std::erase_if(steps, [&](const Step& step) { return step.matches(pass.text); });
  return steps;
}

Flags Recipes::flags(const Variant& variant) {
  Setup& base = setup(variant);
  const std::vector<Step> steps = running(variant);
  Flags flags = base.flags;
  for (const Choice* choice : experiment_.choices(variant)) {
    if (choice->subject == Subject::Scalar)
      flags.data.scalars.push_back(choice->key + "=" + choice->toml());
    if (choice->subject == Subject::Option && has_step(steps, choice->pass()))
      flags.settings.push_back(choice->key + "=" +
                               (choice->value.line == 0 ? choice->value.text : choice->toml()));
    if (choice->subject == Subject::Skip)
      for (const Setting& pass : choice->value.items)
        if (has_step(base.job.pipeline().steps, pass.text))
          flags.skips.push_back(pass.text);
  }
  flags.data.sizes = {experiment_.size_text(variant.size)};
  flags.data.seed = experiment_.seed;
  flags.data.model = true;
  if (experiment_.for_size)
    flags.for_sizes = flags.data.sizes;
  flags.time_limit = experiment_.time_limit;
  return flags;
}

const std::string& Recipes::fingerprint_of(const fs::path& file) {
  if (!seen_.contains(file)) {
    std::error_code unreadable;
    const fs::file_time_type written = fs::last_write_time(file, unreadable);
    seen_[file] = {file_fingerprint(file), written};
  }
  return seen_[file].fingerprint;
}

const std::string& Recipes::program() { return fingerprint_of(core::executable_path()); }

std::string Recipes::product(const Variant& variant) {
  const std::string machine(session(variant).graph().root().get("target").string());
  const Setting* chosen = session(variant).target().find("product");
  return chosen != nullptr && chosen->text == machine ? machine : "";
}

std::string Recipes::key(const Variant& variant) {
  Job& job = setup(variant).job;
  std::vector<std::string> files{program()};
  for (const fs::path& input : job.inputs())
    files.push_back(fingerprint_of(input));
  std::vector<std::string> plugins = formula::names_of(running(variant));
  std::ranges::copy(job.pipeline().provider_names(), std::back_inserter(plugins));
  for (const std::string& plugin : plugins)
    if (const std::vector<fs::path> found = job.loader().files(plugin); !found.empty())
      files.push_back(fingerprint_of(found[0]));
  if (const std::string name = product(variant); !name.empty())
    files.push_back(name);
  return hash_of(files, flags(variant));
}

std::string Recipes::question(const Variant& variant) {
  Setup& base = setup(variant);
  if (base.lasting_names.empty()) {
    const std::string shipped = anchored(core::Installation(core::executable_root()).configs());
    for (const fs::path& input : base.job.inputs())
      base.lasting_names.push_back(anchored(input).starts_with(shipped + "/")
                                       ? input.filename().string()
                                       : fingerprint_of(input));
  }
  return hash_of(base.lasting_names, flags(variant)) + product(variant);
}

void Recipes::check_unchanged() const {
  for (const auto& [file, seen] : seen_)
    if (std::error_code missing; fs::last_write_time(file, missing) != seen.written)
      refuse("{} changed during the sweep; run the same command again", file.string());
}

std::vector<fs::path> Recipes::inputs() const {
  std::vector<fs::path> files{experiment_.file};
  if (experiment_.size_list)
    files.push_back(core::path_in(*experiment_.size_list));
  for (const auto& [file, seen] : seen_)
    files.push_back(file);
  for (const auto& [names, one] : setups_)
    files.insert(files.end(), one.job.inputs().begin(), one.job.inputs().end());
  return files;
}

} // namespace wavesmith::host::sweep
