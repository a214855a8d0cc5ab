#include "core/pipeline/contract.hpp"

#include <algorithm>
#include <sstream>

namespace wavesmith::core {
namespace {

bool holds(const Properties& properties, const std::string& property) {
  return std::ranges::find(properties, property) != properties.end();
}

/// The last of the steps whose contract lists the property in `field`.
const Step* last_with(std::span<const Step> steps, const char* ws_plugin::* field,
                      const std::string& property) {
  const Step* found = nullptr;
  for (const Step& step : steps)
    if (holds(split_properties(step.plugin->descriptor.*field), property))
      found = &step;
  return found;
}

bool establishes(Loader& loader, const std::string& name, const std::string& property) {
  try {
    return holds(split_properties(loader.get(name, "").descriptor.establishes), property);
  } catch (const Error&) {
    return false; // A broken file is no remedy, and not the fault that is being reported.
  }
}

[[noreturn]] void refuse_missing(std::span<const Step> steps, size_t position,
                                 const std::string& property, const Pipeline& whole,
                                 Loader& loader) {
  const Step& step = steps[position];
  const std::string need = fmt::format("{} needs the property '{}'", step.label, property);
  if (const Step* spoiler = last_with(steps.first(position), &ws_plugin::invalidates, property)) {
    const Step* giver = last_with(steps, &ws_plugin::establishes, property);
    refuse("{}: {}, which {} ({}) invalidates before it{}", step.place, need, spoiler->label,
           spoiler->place,
           giver != nullptr ? "; " + giver->name + " would establish it again" : "");
  }
  for (const Step& other : whole.steps)
    if (!other.skipped_at.empty() && establishes(loader, other.name, property))
      refuse("{}: {}, which the skipped pass {} would establish", other.skipped_at, need,
             other.label);
  if (const Step* later = last_with(steps.subspan(position + 1), &ws_plugin::establishes, property))
    refuse("{}: {}, which {} ({}) establishes only later; put {} after it", step.place, need,
           later->label, later->place, step.label);
  for (const std::string& name : loader.names())
    if (establishes(loader, name, property))
      refuse("{}: {}; run {} before it", step.place, need, name);
  refuse("{}: {}, which no plugin on the search path establishes", step.place, need);
}

[[noreturn]] void refuse_present(std::span<const Step> earlier, const Step& step,
                                 const std::string& property) {
  if (const Step* giver = last_with(earlier, &ws_plugin::establishes, property))
    refuse("{}: {} must run before the property '{}' holds; put it before {} ({})", step.place,
           step.label, property, giver->label, giver->place);
  refuse("{}: {} must run before the property '{}' holds, but the graph already has it", step.place,
         step.label, property);
}

/// A name of a plugin's own is one that some step establishes and another speaks of.
void check_spelling(const Step& step, std::span<const Step> steps) {
  const ws_plugin& plugin = step.plugin->descriptor;
  for (const char* field : {plugin.needs, plugin.excludes, plugin.establishes, plugin.invalidates})
    for (const std::string& property : split_properties(field)) {
      const auto is_listed = [&](const char* ws_plugin::* where) {
        return last_with(steps, where, property) != nullptr;
      };
      const bool is_own = is_listed(&ws_plugin::establishes) &&
                          (is_listed(&ws_plugin::needs) || is_listed(&ws_plugin::excludes));
      if (const std::string_view meant = intended_property(property); !meant.empty() && !is_own)
        refuse("{}: the contract of {} names '{}', which is no property; did you mean '{}'?",
               step.place, step.label, property, meant);
    }
}

} // namespace

Properties split_properties(const char* field) {
  Properties result;
  if (field == nullptr)
    return result;
  std::istringstream words(field);
  for (std::string word; words >> word;)
    result.push_back(word);
  return result;
}

Properties properties_of(Graph graph) {
  const std::vector<std::string_view> names = graph.root().get("properties").strings();
  return {names.begin(), names.end()};
}

Properties properties_after(const Plugin& plugin, Properties held) {
  for (const std::string& property : split_properties(plugin.descriptor.invalidates))
    std::erase(held, property);
  for (const std::string& property : split_properties(plugin.descriptor.establishes))
    if (!holds(held, property))
      held.push_back(property);
  return held;
}

void check_contracts(std::span<const Step> steps, Properties held, const Pipeline& whole,
                     Loader& loader) {
  for (size_t i = 0; i < steps.size(); ++i) {
    const Plugin& plugin = *steps[i].plugin;
    if (plugin.is_held_to_spelling())
      check_spelling(steps[i], steps);
    for (const std::string& property : split_properties(plugin.descriptor.needs))
      if (!holds(held, property))
        refuse_missing(steps, i, property, whole, loader);
    for (const std::string& property : split_properties(plugin.descriptor.excludes))
      if (holds(held, property))
        refuse_present(steps.first(i), steps[i], property);
    held = properties_after(plugin, std::move(held));
  }
}

} // namespace wavesmith::core
