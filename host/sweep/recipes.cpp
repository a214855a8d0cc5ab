#include "host/sweep/recipes.hpp"

#include "host/check/timer.hpp"
#include "host/io/fingerprint.hpp"
#include "host/io/shell.hpp"
#include "host/io/toml_lines.hpp"
#include "host/job/pipeline_text.hpp"
#include "host/launch/sizes.hpp"
#include "host/sweep/kept_plugins.hpp"

#include <fmt/format.h>

#include <cmath>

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

bool has_step(const std::vector<Step>& steps, const std::string& reference) {
  return std::ranges::any_of(steps, [&](const Step& step) { return step.matches(reference); });
}

/// The choice as a setting of its pass.
Setting option_of(const Choice& choice) {
  Setting setting = choice.value;
  setting.key = choice.key.substr(choice.pass().size() + 1);
  return setting;
}

/// Puts the place in the experiment before a message that does not know it.
template <class Action> void at_place(const Setting& setting, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    setting.refuse("{}", error.what());
  }
}

void check_option(const core::Plugin& plugin, const Setting& option) {
  plugin.options({option});
  if (plugin.is_runner() &&
      std::ranges::count(std::array{model_option, time_option, probe_option}, option.key) != 0)
    option.refuse("the sweep sets '{}' itself", option.key);
}

void check_indices(const Setting& size, const formula::Signature& signature) {
  const OpenSizes given = sizes_in_table(signature, size);
  for (size_t i = 0; i < given.size(); ++i)
    if (!given[i])
      size.at(signature.sizes[i].name);
}

void check_scalar(const Choice& choice, const formula::Signature& signature) {
  std::vector<std::string> known = formula::names_of(signature.scalars);
  if (!formula::has(known, choice.key)) {
    refuse_if_misplaced(choice.value);
    known.insert(known.end(), {"target", "pipeline", "skip"});
    choice.value.refuse("'{}' is no scalar of the kernel, and an option is written PASS.OPTION{}",
                        choice.key, suggest(choice.key, known));
  }
  if (choice.value.kind != WS_VALUE_INTEGER && choice.value.kind != WS_VALUE_REAL)
    choice.value.refuse("the scalar {} takes a number", choice.key);
  if (choice.value.kind == WS_VALUE_REAL && !std::isfinite(choice.value.scalar.real))
    choice.value.refuse("the scalar {} takes a finite number", choice.key);
}

std::string hash_of(const std::vector<std::string>& files, const Flags& given) {
  std::string text = fmt::format("{} {}", given.runner, given.data.seed);
  for (const auto& words :
       {files, given.settings, given.skips, given.for_sizes, given.data.sizes, given.data.scalars})
    text += fmt::format("\n\n{}", fmt::join(words, "\n"));
  return fingerprint(text);
}

} // namespace

std::vector<Step> Recipes::Setup::plugins(const std::optional<Setting>& runner) {
  std::vector<Step> steps = job.pipeline().steps;
  // An emitter that gives way need not even load on this machine.
  if (const Setting* own = job.session().target().find("emitter"))
    std::erase_if(steps,
                  [&](const Step& step) { return step.gives_way && step.name != own->text; });
  for (const char* role : {"emitter", "runner"})
    if (const Setting* name = job.session().target().find(role);
        name && !has_step(steps, name->text))
      steps.push_back({name->text, name->place()});
  if (runner && !has_step(steps, runner->text))
    steps.push_back({runner->text, runner->place()});
  return steps;
}

Recipes::Recipes(const Experiment& experiment, std::vector<fs::path> merged)
    : experiment_(experiment), merged_(std::move(merged)) {
  at_place(experiment.kernel, [&] { core::read_file(core::path_in(experiment.kernel)); });
  const core::Installation installation(core::executable_root());
  for (const Choice* choice : all_choices())
    if (choice->subject == Subject::Target || choice->subject == Subject::Pipeline)
      installation.find(choice->key, choice->value);
  for (Variant variant : experiment.cases()) {
    setup(experiment.baseline_of(variant).value_or(variant));
    const auto axis = std::ranges::find(experiment.axes, Subject::Pipeline, &Axis::subject);
    if (axis == experiment.axes.end() || axis->varied == 0) {
      setup(variant);
      continue;
    }
    for (int& pick = variant.picks[axis - experiment.axes.begin()] = 0;
         std::cmp_less(pick, axis->varied); ++pick)
      setup(variant);
  }
  check_passes();
  check_problems();
}

std::vector<const Choice*> Recipes::all_choices() const {
  std::vector<const Choice*> all;
  all.reserve(experiment_.fixed.size());
  for (const Choice& choice : experiment_.fixed)
    all.push_back(&choice);
  for (const Axis& axis : experiment_.axes)
    for (const Choice& choice : axis.choices)
      all.push_back(&choice);
  return all;
}

void Recipes::check_passes() {
  core::Pipeline any;
  for (auto& [names, one] : setups_)
    std::ranges::copy(one.plugins(experiment_.runner), std::back_inserter(any.steps));
  for (const Choice* choice : all_choices()) {
    if (choice->subject == Subject::Option)
      any.find(core::word_setting(choice->pass(), choice->value.place()));
    if (choice->subject == Subject::Skip)
      for (const Setting& pass : choice->value.items)
        any.skip(pass);
  }
}

void Recipes::check_problems() {
  const core::Session& session = setups_.begin()->second.job.session();
  const formula::Signature signature = session.signature();
  DataFlags data{.model = true};
  const auto try_data = [&] { Request(signature, session.target(), data).problem(); };
  for (size_t i = 0; i < experiment_.sizes.size(); ++i) {
    check_indices(experiment_.sizes[i], signature);
    data.sizes = {experiment_.size_text(i)};
    at_place(experiment_.sizes[i], try_data);
  }
  for (const Choice* choice : all_choices()) {
    if (choice->subject != Subject::Scalar)
      continue;
    check_scalar(*choice, signature);
    data.scalars = {choice->key + "=" + choice->toml()};
    at_place(choice->value, try_data);
  }
}

void Recipes::check_plugins() {
  for (auto& [names, one] : setups_) {
    for (const Step& step : one.plugins(experiment_.runner)) {
      if (!step.skipped_at.empty())
        continue;
      const core::Plugin& plugin = one.job.loader().get(step.name, step.place);
      plugin.options(step.settings);
      for (const Choice* choice : all_choices())
        if (choice->subject == Subject::Option && step.matches(choice->pass()))
          check_option(plugin, option_of(*choice));
    }
  }
}

Recipes::Setup& Recipes::setup(const Variant& variant) {
  Flags flags{.file = anchored(core::path_in(experiment_.kernel)),
              .runner = experiment_.runner ? experiment_.runner->string() : ""};
  std::ranges::transform(experiment_.plugin_path, std::back_inserter(flags.plugin_path), anchored);
  std::string pipeline;
  for (const Choice* choice : experiment_.choices(variant)) {
    if (choice->subject == Subject::Target || choice->subject == Subject::Pipeline)
      (choice->subject == Subject::Target ? flags.target : flags.pipeline) = name_in(choice->value);
    pipeline = choice->subject == Subject::Pipeline ? choice->value.text : pipeline;
  }
  const fs::path kept_place = kept_plugins_place(pipeline);
  for (const fs::path& folder : merged_)
    flags.kept_plugins.push_back(folder / kept_place);
  const auto [entry, is_new] = setups_.try_emplace({flags.target, flags.pipeline}, flags);
  if (is_new)
    entry->second.kept_place = kept_place;
  return entry->second;
}

std::vector<fs::path> Recipes::foreign_files(Setup& setup) const {
  std::vector<std::string> names = formula::names_of(setup.plugins(experiment_.runner));
  std::ranges::copy(setup.job.pipeline().provider_names(), std::back_inserter(names));
  std::set<fs::path> files;
  for (const std::string& name : names)
    if (const core::Loader& loader = setup.job.loader();
        loader.is_foreign(name) && fs::is_regular_file(loader.files(name)[0]))
      files.insert(loader.files(name)[0]);
  return {files.begin(), files.end()};
}

void Recipes::keep_plugins(const fs::path& folder) {
  for (auto& [names, one] : setups_)
    sweep::keep_plugins(foreign_files(one), folder / one.kept_place);
}

bool Recipes::lacks_plugins() {
  for (auto& [names, one] : setups_)
    for (const Step& step : one.plugins(experiment_.runner))
      if (step.skipped_at.empty() && one.job.loader().files(step.name).empty())
        return true;
  return false;
}

std::vector<Step> Recipes::running(const Variant& variant) {
  std::vector<Step> steps = setup(variant).plugins(experiment_.runner);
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
  return hash_of(base.lasting_names, flags(variant));
}

void Recipes::check_unchanged() const {
  for (const auto& [file, seen] : seen_)
    if (std::error_code missing; fs::last_write_time(file, missing) != seen.written)
      refuse("{} changed during the sweep; run the same command again", file.string());
}

std::vector<fs::path> Recipes::inputs() const {
  std::vector<fs::path> files{experiment_.file};
  for (const auto& [file, seen] : seen_)
    files.push_back(file);
  for (const auto& [names, one] : setups_)
    files.insert(files.end(), one.job.inputs().begin(), one.job.inputs().end());
  return files;
}

std::string Recipes::pipeline_file(const Variant& variant) {
  const Flags given = flags(variant);
  Setup& own = setup(variant);
  const core::Pipeline& base = own.job.pipeline();
  const Graph graph = session(variant).graph();
  core::Pipeline written = base;
  // A pipeline of the user's own is written out, since it may not be there when this is read.
  const bool is_written_out = core::is_path(given.pipeline) && base.variants.empty();
  if (!is_written_out) {
    written.for_size = written.invariant = std::nullopt;
    for (Step& step : written.steps)
      step = {step.name, step.place, step.label};
  }
  if (experiment_.for_size)
    written.for_size = experiment_.sizes[variant.size];
  for (const std::string& pass : given.skips)
    written.skip(core::word_setting(pass, "skip"));
  const std::vector<Step> steps = running(variant);
  for (const Choice* choice : experiment_.choices(variant))
    for (Step& step : written.steps)
      if (choice->subject == Subject::Option && has_step(steps, choice->pass()) &&
          step.matches(choice->pass()))
        step.set(option_of(*choice));

  const std::string start = given.pipeline.empty() ? base.files[0].stem().string() : given.pipeline;
  std::string text = is_written_out ? "" : toml_line("extends", graph.value(start));
  if (!foreign_files(own).empty())
    text += toml_line("plugin_path", graph.value(std::vector{(".." / own.kept_place).string()}));
  return text + unplanned_pipeline_text(graph, written, is_written_out);
}

std::string run_command_line(const Flags& flags) {
  std::string line = "wavesmith run " + shell_word(flags.file);
  const auto add = [&](const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values)
      line += value.empty() ? "" : fmt::format(" {} {}", flag, shell_word(value));
  };
  add("--target", {flags.target});
  add("--pipeline", {flags.pipeline});
  add("--plugin-path", flags.plugin_path);
  add("--runner", {flags.runner});
  add("--skip", flags.skips);
  add("--set", flags.settings);
  add("--for-size", flags.for_sizes);
  add("--arg", flags.data.scalars);
  add("--seed", {flags.data.seed == 0 ? "" : std::to_string(flags.data.seed)});
  return line;
}

} // namespace wavesmith::host::sweep
