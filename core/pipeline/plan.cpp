#include "core/pipeline/plan.hpp"

#include "core/pipeline/machine_steps.hpp"
#include "core/pipeline/providers.hpp"
#include "core/pipeline/typos.hpp"

namespace wavesmith::core {
namespace {

/// Keeps the options that the pipeline gives a pass, if it has that pass.
Step named_step(const Pipeline& pipeline, const std::string& reference) {
  const std::string place = "--pass " + reference;
  const auto found = std::ranges::find_if(
      pipeline.steps, [&](const Step& step) { return step.matches(reference); });
  if (found == pipeline.steps.end())
    return {reference, place};
  return {.name = found->name, .place = place, .label = found->label, .settings = found->settings};
}

std::vector<Step> remaining_passes(const Session& session, const Pipeline& pipeline,
                                   const Request& request) {
  const std::optional<Setting> after = session.header("after");
  const size_t done = after ? pipeline.find(*after) : 0;
  size_t last = pipeline.steps.size() - 1;
  if (!request.until.empty()) {
    const Setting until = word_setting(request.until, "--until " + request.until);
    last = pipeline.find(until);
    if (last < done)
      until.refuse("the graph is already past that pass, at {}", pipeline.steps[done].label);
  }
  std::vector<Step> steps;
  for (size_t i = done + 1; i <= last; ++i) {
    const Step& step = pipeline.steps[i];
    if (step.skipped_at.empty())
      steps.push_back(step);
  }
  return steps;
}

/// Emitters are large, so the target's own is recognised without loading it.
bool is_emitter(const Step& step, const Session& session, Loader& loader) {
  const Setting* usual = session.target().find("emitter");
  return (usual != nullptr && usual->text == step.name) ||
         loader.get(step.name, step.place).descriptor.role == WS_EMITTER;
}

const Setting* target_options(const Session& session, const Step& step) {
  const Setting* options = session.target().find("options");
  return options != nullptr ? options->find(step.name) : nullptr;
}

void prepare_for_target(Step& step, const Session& session, Loader& loader,
                        std::initializer_list<ws_role> roles) {
  if (const Setting* defaults = target_options(session, step))
    step.settings.insert(step.settings.begin(), defaults->table().begin(), defaults->table().end());
  prepare(step, loader, roles);
}

/// A target may give options to passes that this pipeline lacks, but not to misspelt ones.
void check_target_options(const Session& session, const Pipeline& pipeline, const Loader& loader) {
  Setting unknown;
  for (const Setting& options : session.target().table_at("options"))
    if (loader.files(options.key).empty())
      unknown.items.push_back(options);
  std::vector<std::string> names(pipeline.steps.size());
  std::ranges::transform(pipeline.steps, names.begin(), &Step::name);
  refuse_typos(unknown, names);
}

Step target_emitter(const Session& session, const Pipeline& pipeline) {
  const Setting* name = session.target().find("emitter");
  if (name == nullptr)
    session.target().refuse("neither the pipeline nor this target names an emitter");
  Step step = named_step(pipeline, name->text);
  step.place = name->place();
  return step;
}

/// Ends the steps with an emitter if the request wants one, and without one if not.
void settle_emitter(std::vector<Step>& steps, const Session& session, const Pipeline& pipeline,
                    const Request& request, Loader& loader) {
  const bool has_emitter = !steps.empty() && is_emitter(steps.back(), session, loader);
  if (has_emitter && !request.emit && !request.passes)
    steps.pop_back();
  if (has_emitter || !request.emit)
    return;
  const Step& last = pipeline.steps.back();
  if (!last.skipped_at.empty() && is_emitter(last, session, loader))
    refuse("{}: {} is the emitter, and cannot be skipped", last.skipped_at, last.label);
  steps.push_back(target_emitter(session, pipeline));
}

/// An emitter must be prepared.
void drop_idle_machine_passes(std::vector<Step>& steps, const Pipeline& pipeline,
                              const Request& request, Loader& loader) {
  const auto is_machine = [&](const Step& step) { return is_machine_pass(step, pipeline, loader); };
  const auto is_asked_for = [&](const Step& step) {
    const auto names_it = [&](const std::string& reference) { return step.matches(reference); };
    return (names_it(request.until) || std::ranges::any_of(request.watched, names_it)) &&
           is_machine(step);
  };
  if (request.emit ? !needs_machine_code(steps.back(), steps, pipeline, loader)
                   : std::ranges::none_of(steps, is_asked_for))
    std::erase_if(steps, is_machine);
}

/// Edits of the graph would not reach code that has been selected already.
void check_graph_passes_first(const std::vector<Step>& steps, const Session& session) {
  bool has_code = session.has_code();
  for (const Step& step : steps) {
    if (has_code && step.plugin->descriptor.role == WS_PASS)
      refuse("{}: {} edits the graph, so it must run before there is machine code", step.place,
             step.label);
    has_code = has_code || step.plugin->descriptor.role == WS_MACHINE_PASS;
  }
}

/// If a flag cuts the pipeline short of what the emitter needs, the flag is at fault.
void check_plan(std::vector<Step> steps, const Session& session, const Pipeline& pipeline,
                const Request& request, Loader& loader) {
  const Properties held = properties_of(session.graph());
  const bool is_cut = request.emit && (request.passes || !request.until.empty());
  if (!is_cut)
    return check_contracts(steps, held, pipeline, loader);
  check_contracts(std::span(steps).first(steps.size() - 1), held, pipeline, loader);
  steps.back().place = !request.passes           ? "--until " + request.until
                       : request.passes->empty() ? "--no-passes"
                                                 : "--pass " + request.passes->back();
  try {
    check_contracts(steps, held, pipeline, loader);
  } catch (const Error& error) {
    refuse("{}. A graph at any stage runs with `run --runner interpreter`", error.what());
  }
}

} // namespace

void prepare(Step& step, Loader& loader, std::initializer_list<ws_role> roles) {
  step.plugin = &loader.get(step.name, step.place);
  const ws_role role = step.plugin->descriptor.role;
  if (std::ranges::find(roles, role) == roles.end())
    refuse("{}: {} has the role '{}', but this place needs the role '{}'", step.place, step.name,
           role_names.at(role), role_names.at(*roles.begin()));
  step.plugin->options(step.on_retry); // a typo is an error on the first try already
  step.options = step.plugin->options(step.settings);
}

Step runner_named(const Setting& name, Loader& loader) {
  Step step{name.text, name.place()};
  prepare(step, loader, {WS_CODE_RUNNER, WS_GRAPH_RUNNER});
  return step;
}

std::optional<Step> target_runner(const Session& session, Loader& loader) {
  const Setting* name = session.target().find("runner");
  return name != nullptr ? std::optional(runner_named(*name, loader)) : std::nullopt;
}

void provide_for(std::vector<Step>& steps, const Session& session, const Pipeline& pipeline,
                 Loader& loader) {
  add_providers(steps, properties_of(session.graph()), pipeline, [&](const Setting& name) {
    Step step = named_step(pipeline, name.string());
    step.place = name.place();
    prepare_for_target(step, session, loader, {WS_PASS, WS_MACHINE_PASS});
    return step;
  });
  check_graph_passes_first(steps, session);
}

void apply_settings(const std::vector<std::string>& settings, const std::vector<Step*>& steps,
                    const Pipeline& pipeline) {
  for (const std::string& text : settings) {
    const std::string place = "--set " + text;
    const size_t equals = text.find('=');
    const size_t dot = text.find('.');
    if (equals == std::string::npos || dot > equals)
      refuse("{}: write it as PASS.OPTION=VALUE", place);
    const std::string reference = text.substr(0, dot);
    // Spaces around the sign are usual in a line copied from a file.
    const std::string key = text.substr(dot + 1, text.find_last_not_of(' ', equals - 1) - dot);
    const std::string value =
        text.substr(std::min(text.find_first_not_of(' ', equals + 1), text.size()));
    bool used = false;
    for (Step* step : steps) {
      if (!step->matches(reference))
        continue;
      step->set(parse_value(key, value, place));
      step->options = step->plugin->options(step->settings);
      used = true;
    }
    if (used)
      continue;
    const Step& idle = pipeline.steps[pipeline.find(word_setting(reference, place))];
    refuse("{}: {} will not run{}", place, idle.label,
           idle.skipped_at.empty() ? "" : ", because of " + idle.skipped_at);
  }
}

std::vector<Step> plan(const Session& session, Pipeline pipeline, const Request& request,
                       Loader& loader, const std::vector<Step*>& runners) {
  const Setting* own = session.target().find("emitter");
  if (own != nullptr)
    for (Step& step : pipeline.steps)
      if (step.gives_way && step.name != own->text)
        step = {.name = own->text, .place = own->place(), .skipped_at = step.skipped_at};
  for (const std::string& reference : request.skips)
    pipeline.skip(word_setting(reference, "--skip " + reference));
  if (!request.passes)
    put_graph_passes_first(pipeline, loader, own != nullptr ? own->text : "");
  std::vector<Step> steps;
  if (request.passes)
    for (const std::string& reference : *request.passes)
      steps.push_back(named_step(pipeline, reference));
  else
    steps = remaining_passes(session, pipeline, request);
  settle_emitter(steps, session, pipeline, request, loader);

  check_target_options(session, pipeline, loader);
  if (request.emit)
    prepare_for_target(steps.back(), session, loader, {WS_EMITTER});
  if (!request.passes)
    drop_idle_machine_passes(steps, pipeline, request, loader);
  for (Step& step : std::span(steps).first(steps.size() - (request.emit ? 1 : 0)))
    prepare_for_target(step, session, loader, {WS_PASS, WS_MACHINE_PASS});
  if (!session.is_graph_text() && !session.header("after")) {
    steps.insert(steps.begin(), pipeline.steps[0]);
    prepare(steps[0], loader, {WS_FRONTEND});
  }
  provide_for(steps, session, pipeline, loader);
  // A typo in a file is an error even while its pass is skipped.
  for (const Step& step : pipeline.steps)
    if (!step.skipped_at.empty() && !step.settings.empty())
      loader.get(step.name, step.place).options(step.settings);

  std::vector<Step*> running = runners;
  for (Step& step : steps)
    running.push_back(&step);
  apply_settings(request.settings, running, pipeline);
  check_plan(steps, session, pipeline, request, loader);
  return steps;
}

} // namespace wavesmith::core
