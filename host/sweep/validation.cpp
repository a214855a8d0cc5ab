#include "host/sweep/validation.hpp"

#include "host/check/timer.hpp"
#include "host/launch/sizes.hpp"
#include "host/sweep/experiment_file.hpp"
#include "host/sweep/workers.hpp"

#include <cmath>

namespace wavesmith::host::sweep {
namespace {

using core::Setting;
using core::Step;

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

void check_passes(const Experiment& experiment, Recipes& recipes) {
  core::Pipeline any;
  for (auto& [names, one] : recipes.setups())
    std::ranges::copy(one.plugins, std::back_inserter(any.steps));
  for (const Choice* choice : experiment.all_choices()) {
    if (choice->subject == Subject::Option)
      any.find(core::word_setting(choice->pass(), choice->value.place()));
    if (choice->subject == Subject::Skip)
      for (const Setting& pass : choice->value.items)
        any.skip(pass);
  }
}

void check_problems(const Experiment& experiment, const core::Session& session) {
  const formula::Signature signature = session.signature();
  DataFlags data{.model = true};
  const auto try_data = [&] { Request(signature, session.target(), data).problem(); };
  for (size_t i = 0; i < experiment.sizes.size(); ++i) {
    check_indices(experiment.sizes[i], signature);
    data.sizes = {experiment.size_text(i)};
    experiment.sizes[i].blame(try_data);
  }
  for (const Choice* choice : experiment.all_choices()) {
    if (choice->subject != Subject::Scalar)
      continue;
    check_scalar(*choice, signature);
    data.scalars = {choice->key + "=" + choice->toml()};
    choice->value.blame(try_data);
  }
}

void load_plugins(const Experiment& experiment, Recipes& recipes) {
  for (auto& [names, one] : recipes.setups()) {
    for (const Step& step : one.plugins) {
      if (!step.skipped_at.empty())
        continue;
      const core::Plugin& plugin = one.job.loader().get(step.name, step.place);
      plugin.options(step.settings);
      for (const Choice* choice : experiment.all_choices())
        if (choice->subject == Subject::Option && step.matches(choice->pass()))
          check_option(plugin, choice->option());
    }
  }
}

} // namespace

void check_names(const Experiment& experiment, Recipes& recipes) {
  check_passes(experiment, recipes);
  check_problems(experiment, recipes.any_session());
}

void check_plugins(const Experiment& experiment, Recipes& recipes) {
  const Ending ending = run_alone([&] { return load_plugins(experiment, recipes), std::string(); },
                                  experiment.time_limit);
  // A plugin that dies as it loads is left to fail the variants that use it.
  if (ending.kind == Ending::Kind::Refused)
    refuse("{}", ending.text);
}

} // namespace wavesmith::host::sweep
