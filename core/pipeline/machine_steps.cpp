#include "core/pipeline/machine_steps.hpp"

#include "core/pipeline/contract.hpp"

#include <functional>

namespace wavesmith::core {
namespace {

bool is_machine_provider(const Step& step, const Pipeline& pipeline) {
  return std::ranges::any_of(pipeline.machine_providers, [&](const Setting& names) {
    return std::ranges::count(names.list(), step.name, &Setting::text) != 0;
  });
}

/// A plugin that cannot be loaded is refused only if its step is to run.
std::optional<ws_role> foreign_role(const Step& step, Loader& loader) {
  try {
    if (step.skipped_at.empty() && loader.is_foreign(step.name))
      return loader.get(step.name, step.place).descriptor.role;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

} // namespace

bool is_machine_pass(const Step& step, const Pipeline& pipeline, Loader& loader) {
  return is_machine_provider(step, pipeline) || foreign_role(step, loader) == WS_MACHINE_PASS;
}

void put_graph_passes_first(Pipeline& pipeline, Loader& loader, std::string_view emitter) {
  std::vector<Step>& steps = pipeline.steps;
  const auto is_machine = [&](const Step& step) { return is_machine_pass(step, pipeline, loader); };
  auto first = std::ranges::find_if(
      steps, [&](const Step& step) { return is_machine_provider(step, pipeline); });
  if (first == steps.end())
    return;
  const auto last = std::find_if(first, steps.end(), [&](const Step& step) {
    return step.name == emitter || step.gives_way || foreign_role(step, loader) == WS_EMITTER ||
           (&step == &steps.back() && !is_machine(step) && !loader.is_foreign(step.name));
  });
  if (std::all_of(first, last, is_machine))
    return;
  while (first - 1 != steps.begin() && is_machine(first[-1]))
    --first;
  std::stable_partition(first, last, std::not_fn(is_machine));
}

bool needs_machine_code(const Step& emitter, const std::vector<Step>& steps,
                        const Pipeline& pipeline, Loader& loader) {
  Properties given;
  for (const Setting& property : pipeline.machine_providers)
    given.push_back(property.key);
  for (const Step& step : steps)
    if (foreign_role(step, loader) == WS_MACHINE_PASS)
      given = properties_after(loader.get(step.name, step.place), given);
  const Properties needs = split_properties(emitter.plugin->descriptor.needs);
  return std::ranges::find_first_of(needs, given) != needs.end();
}

} // namespace wavesmith::core
