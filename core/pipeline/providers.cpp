#include "core/pipeline/providers.hpp"

#include <algorithm>

namespace wavesmith::core {
namespace {

bool any_among(const char* field, const Properties& properties) {
  const Properties listed = split_properties(field);
  return std::ranges::find_first_of(listed, properties) != listed.end();
}

Properties lacking(const Step& step, const Properties& held) {
  Properties needs = split_properties(step.plugin->descriptor.needs);
  std::erase_if(needs, [&](const std::string& need) { return std::ranges::count(held, need); });
  return needs;
}

class Completion {
public:
  Completion(std::vector<Step>& steps, const Properties& held, const Pipeline& whole,
             const std::function<Step(const Setting&)>& make)
      : steps_(steps), held_(held), whole_(whole), make_(make) {}

  /// Returns whether it has inserted a step.
  bool meet_first_need() {
    Properties held = held_;
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (const Properties needs = lacking(steps_[i], held); !needs.empty())
        return provide_any(needs, i);
      held = properties_after(*steps_[i].plugin, std::move(held));
    }
    return false;
  }

private:
  Properties held_before(size_t position) const {
    Properties held = held_;
    for (const Step& step : std::span(steps_).first(position))
      held = properties_after(*step.plugin, std::move(held));
    return held;
  }

  /// Null too if the pipeline skips it or has it elsewhere, which is for the user to mend.
  const Setting* provider_of(const std::string& property) const {
    const auto found = std::ranges::find(whole_.providers, property, &Setting::key);
    return found == whole_.providers.end() || is_skipped(found->string()) ||
                   is_given(found->text, property)
               ? nullptr
               : &*found;
  }

  bool is_skipped(const std::string& name) const {
    return std::ranges::any_of(whole_.steps, [&](const Step& step) {
      return step.name == name && !step.skipped_at.empty();
    });
  }

  bool is_given(const std::string& name, const std::string& property) const {
    return std::ranges::any_of(steps_, [&](const Step& step) {
      return step.name == name || any_among(step.plugin->descriptor.establishes, {property});
    });
  }

  /// Machine passes go as late as they can, so that they follow the pipeline's own.
  bool provide_machine_passes(const Setting& names, size_t needer, size_t depth) {
    const Setting& first = names.list().at(0);
    if (is_skipped(first.string()) || is_given(first.text, names.key) ||
        depth > whole_.machine_providers.size())
      return false;
    if (const Properties own = lacking(make_(first), held_before(needer)); !own.empty())
      return provide_any(own, needer, depth + 1);
    for (const Setting& name : names.list())
      if (!is_skipped(name.string()) && std::ranges::count(steps_, name.text, &Step::name) == 0)
        steps_.insert(steps_.begin() + needer++, make_(name))->is_provided = true;
    return true;
  }

  bool provide_any(const Properties& needs, size_t needer, size_t depth = 0) {
    for (const std::string& property : needs) {
      if (const auto names = std::ranges::find(whole_.machine_providers, property, &Setting::key);
          names != whole_.machine_providers.end() && provide_machine_passes(*names, needer, depth))
        return true;
      const Setting* name = provider_of(property);
      if (name == nullptr || depth > whole_.providers.size())
        continue;
      Step provider = make_(*name);
      provider.is_provided = true;
      if (const Properties own = lacking(provider, held_before(needer)); !own.empty()) {
        if (provide_any(own, needer, depth + 1))
          return true;
        continue;
      }
      steps_.insert(steps_.begin() + earliest_place(provider, needer), provider);
      return true;
    }
    return false;
  }

  size_t earliest_place(const Step& provider, size_t needer) const {
    const Properties given = split_properties(provider.plugin->descriptor.establishes);
    size_t place = needer;
    for (; place > 0; --place) {
      const ws_plugin& passed = steps_[place - 1].plugin->descriptor;
      if (passed.role == WS_FRONTEND || any_among(passed.excludes, given) ||
          any_among(passed.invalidates, given) ||
          !lacking(provider, held_before(place - 1)).empty())
        break;
    }
    return place;
  }

  std::vector<Step>& steps_;
  const Properties& held_;
  const Pipeline& whole_;
  const std::function<Step(const Setting&)>& make_;
};

} // namespace

void add_providers(std::vector<Step>& steps, const Properties& held, const Pipeline& whole,
                   const std::function<Step(const Setting&)>& make) {
  for (Completion completion(steps, held, whole, make); completion.meet_first_need();) {
  }
}

} // namespace wavesmith::core
