#include "host/sweep/device_timing.hpp"

#include "host/sweep/progress.hpp"
#include "host/sweep/tasks.hpp"

#include <sstream>

namespace wavesmith::host::sweep {
namespace {

/// A kill loses at most one group's timings.
constexpr size_t group_size = 16;

} // namespace

const Variant* DeviceTiming::usable_baseline(const Variant& variant) const {
  const std::optional<Variant> baseline = experiment_.baseline_of(variant);
  const Entries& entries = ledger_.entries();
  const auto found = baseline ? entries.find(*baseline) : entries.end();
  return found != entries.end() && found->second.is_right() ? &found->first : nullptr;
}

std::string DeviceTiming::conditions(const Variant& variant) const {
  const Variant* baseline = usable_baseline(variant);
  return fmt::format("{} rounds, baseline {}", experiment_.rounds,
                     baseline != nullptr ? ledger_[*baseline].key : "none");
}

bool DeviceTiming::needs_timing(const Variant& variant) const {
  return ledger_[variant].is_right() && !ledger_.device_of(variant).empty() &&
         ledger_[variant].timed_with != conditions(variant);
}

void DeviceTiming::time_all(std::span<const Variant> variants) {
  std::map<Variant, std::vector<Variant>> by_case;
  std::set<std::string> keys;
  for (const Variant& variant : variants)
    if (needs_timing(variant) && keys.insert(ledger_[variant].key).second)
      by_case[experiment_.case_of(variant)].push_back(variant);
  if (keys.empty())
    return;
  const Progress progress;
  size_t done = 0;
  for (const auto& [problem, waiting] : by_case) {
    for (std::span rest(waiting); !rest.empty();) {
      const std::span group = rest.first(std::min(rest.size(), group_size));
      progress.show("timed on the device", done, keys.size(), done);
      // Each try ends with all timed, or with one more that is not right.
      while (std::ranges::any_of(group, std::bind_front(&DeviceTiming::needs_timing, this)))
        try_group(group);
      done += group.size();
      rest = rest.subspan(group.size());
    }
  }
}

/// One process at a time has the device.
void DeviceTiming::try_group(std::span<const Variant> group) {
  const Variant* baseline = usable_baseline(group[0]);
  std::vector<const Variant*> members;
  if (baseline != nullptr)
    members.push_back(baseline);
  for (const Variant& variant : group)
    if (needs_timing(variant) &&
        (baseline == nullptr || ledger_[variant].key != ledger_[*baseline].key))
      members.push_back(&variant);
  std::vector<Flags> flags;
  flags.reserve(members.size());
  for (const Variant* member : members)
    flags.push_back(recipes_.flags(*member));

  const Ending ending =
      run_alone([&] { return time_together(flags, experiment_.rounds, baseline != nullptr); },
                experiment_.time_limit);
  if (ending.kind != Ending::Kind::Done) {
    const Variant& culprit = *members.at(ending.stage.empty() ? 0 : std::stoul(ending.stage));
    ledger_.keep_failure(culprit, ending, true);
    return ledger_.update_twins(culprit);
  }
  std::istringstream lines(ending.text);
  for (const Variant* member : members) {
    std::string line;
    std::getline(lines, line);
    // A baseline keeps its time from the first of its groups.
    if (needs_timing(*member)) {
      ledger_.keep_timing(*member, line, conditions(*member));
      ledger_.update_twins(*member);
    }
  }
}

} // namespace wavesmith::host::sweep
