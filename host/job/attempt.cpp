#include "host/job/attempt.hpp"

#include "core/pipeline/loader.hpp"

#include <algorithm>

namespace wavesmith::host {
namespace {

constexpr const char* shrink_option = "shrink";
/// Each step at least halves a tile, so only a pass that always says `can_shrink` gets this far.
constexpr int last_attempt = 32;

bool takes_shrink(const core::Step& step) {
  return step.plugin->has_option(shrink_option, WS_OPTION_INTEGER);
}

bool can_shrink(Op kernel) {
  const Value flag = kernel.get("can_shrink");
  return flag && flag.kind() == WS_VALUE_BOOL && flag.boolean();
}

} // namespace

void apply_retry_options(core::Pipeline& pipeline, int attempt) {
  if (attempt > 0)
    for (core::Step& step : pipeline.steps)
      step.settings.insert(step.settings.end(), step.on_retry.begin(), step.on_retry.end());
}

void apply_shrinking(std::vector<core::Step>& steps, int attempt, Graph graph) {
  for (core::Step& step : steps)
    for (auto& [name, value] : step.options)
      if (attempt > 1 && name == shrink_option && takes_shrink(step))
        value = std::min<int64_t>(graph.value(value).integer(), INT32_MAX) + attempt - 1;
}

std::optional<int> next_attempt(int attempt, std::span<const core::Step> steps, size_t failed,
                                Graph graph) {
  const auto has_options = [](const core::Step& step) { return !step.on_retry.empty(); };
  if (attempt == 0 && std::ranges::any_of(steps, has_options))
    return 1;
  if (attempt < last_attempt && std::ranges::any_of(steps.first(failed), takes_shrink) &&
      std::ranges::any_of(graph.ops("Kernel"), can_shrink))
    return std::max(attempt, 1) + 1;
  return std::nullopt;
}

std::string attempt_text(int attempt) {
  return attempt == 1 ? "the pipeline's [retry] options"
                      : fmt::format("{} = {}", shrink_option, attempt - 1);
}

} // namespace wavesmith::host
