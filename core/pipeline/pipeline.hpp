// A pipeline as its files and flags describe it, before any plugin is loaded.
#pragma once

#include "core/pipeline/files.hpp"

#include <algorithm>

namespace wavesmith::core {

struct Plugin;

/// One use of a plugin.
struct Step {
  std::string name;
  std::string place;              ///< what put it into the pipeline
  std::string label = name;       ///< "Name", and "Name#2" for a repeat
  std::string skipped_at;         ///< what skips it; empty if nothing does
  std::vector<Setting> settings;  ///< later ones win
  std::vector<Setting> on_retry;  ///< further settings, for when the first try is refused
  const Plugin* plugin = nullptr; ///< once it is planned
  bool gives_way = false;         ///< an emitter that the target's own replaces
  Fields options;                 ///< once it is planned: all of them, checked
  bool is_provided = false;       ///< added to meet a need, so it marks no place in the pipeline

  /// It overrides an earlier one on the second try too.
  void set(const Setting& option) {
    std::erase_if(on_retry, [&](const Setting& old) { return old.key == option.key; });
    settings.push_back(option);
  }
  /// "Name" stands for every use, and "Name#1" for the first alone.
  bool matches(std::string_view reference) const {
    return reference == name || reference == label || reference == label + "#1";
  }
};

inline bool has_step(const std::vector<Step>& steps, std::string_view reference) {
  return std::ranges::any_of(steps, [&](const Step& step) { return step.matches(reference); });
}

struct Pipeline {
  std::vector<Step> steps; ///< the frontend, then the passes, skipped ones too
  std::vector<Setting> plugin_path;
  std::optional<Setting> for_size;
  std::optional<Setting> invariant;
  std::vector<Setting> variants;
  std::vector<Setting> providers; ///< the installation's: a pass's name, by the property it gives
  std::vector<Setting> machine_providers;   ///< the same, with a list of names for each
  std::vector<std::filesystem::path> files; ///< all that it was read from

  /// The position of the first step that `reference` names, or a refusal.
  size_t find(const Setting& reference) const;
  void skip(const Setting& reference);
  /// Of all the passes that may be added to it.
  std::vector<std::string> provider_names() const;
};

/// `name` is a shipped name or a path.
Pipeline read_pipeline(const Installation& installation, const Setting& name);

} // namespace wavesmith::core
