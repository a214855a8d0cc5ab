#include "host/sweep/devices.hpp"

#include "host/check/timer.hpp"
#include "host/job/crash.hpp"
#include "host/sweep/workers.hpp"

#include <iterator>
#include <sstream>

namespace wavesmith::host::sweep {
namespace {

constexpr std::string_view device_option = "device";
constexpr int max_devices = 64; ///< eight MI300X, each in eight partitions

/// What the runner says of its device, if anything.
Value probe(Job& job, const core::Step& runner, double time_limit) {
  announce({});
  const TimeLimit limit(time_limit);
  if (!has_switch(runner, probe_option))
    return {};
  return job.session()
      .run(switched(runner, probe_option, true), {sizeof(ws_run)})
      .reported("device");
}

/// A runner lists no devices, but refuses a number that is absent or does not fit the target.
std::vector<int> numbers_like(Value first, Job& job, const core::Step& runner, double time_limit) {
  const auto is_alike = [&, wanted = core::toml_text(first)](int number) {
    try {
      const Value device = probe(job, on_device(runner, number), time_limit);
      return device && core::toml_text(device) == wanted;
    } catch (const Error&) {
      return false;
    }
  };
  std::vector<int> numbers;
  if (is_alike(INT32_MAX)) // it pays no heed to the number
    return numbers;
  for (int number = 0; number < max_devices; ++number)
    if (is_alike(number))
      numbers.push_back(number);
  return numbers;
}

/// In a worker: a line with the devices' numbers, and then their name. Compiles nothing.
std::string describe_devices(const Flags& flags, bool is_chosen, double time_limit) {
  Job job(flags, Job::Input::Source);
  core::Step runner = [&] {
    const TimeLimit limit(time_limit);
    return job.runner();
  }();
  if (!has_switch(runner, time_option)) {
    if (!has_switch(runner, model_option))
      refuse("the runner {} neither models nor measures time; name another with --runner",
             runner.name);
    return "\n";
  }
  for (const std::string& setting : flags.settings)
    if (runner.matches(setting.substr(0, setting.find('.'))))
      core::apply_settings({setting}, {&runner}, {});
  const Value first = probe(job, runner, time_limit);
  const std::string name =
      first && first["name"] ? std::string(first["name"].string()) : runner.name;
  const std::vector<int> numbers =
      first && !is_chosen ? numbers_like(first, job, runner, time_limit) : std::vector<int>();
  return fmt::format("{}\n{}", fmt::join(numbers, " "), name);
}

} // namespace

core::Step on_device(core::Step runner, int number) {
  for (auto& [key, value] : runner.options)
    if (key == device_option && number != any_device)
      value = number;
  return runner;
}

void Devices::find(const Experiment& experiment) {
  const std::vector<const Choice*> choices = experiment.all_choices();
  for (const Variant& problem : experiment.cases()) {
    const Variant first = experiment.grid_variant(problem, 0);
    for (const Variant& variant : {first, experiment.baseline_of(problem).value_or(first)}) {
      const auto [entry, is_new] = kinds_.try_emplace(recipes_.session(variant).target().origin);
      if (!is_new)
        continue;
      const std::string option =
          fmt::format("{}.{}", recipes_.setup(variant).runner(), device_option);
      const bool is_chosen = std::ranges::count(choices, option, &Choice::key) != 0;
      const Flags flags = recipes_.flags(variant);
      const double limit = experiment.time_limit;
      const Ending ending =
          run_alone([&] { return describe_devices(flags, is_chosen, limit); }, limit);
      if (ending.kind != Ending::Kind::Done)
        throw Error(ending.kind == Ending::Kind::Refused ? WS_REFUSED : WS_FAILED, ending.text);
      const size_t end = ending.text.find('\n');
      entry->second.name = ending.text.substr(end + 1);
      if (std::istringstream numbers(ending.text.substr(0, end)); end != 0)
        entry->second.numbers.assign(std::istream_iterator<int>(numbers), {});
    }
  }
}

const Devices::Kind& Devices::kind_of(const Variant& variant) const {
  static const Kind none;
  const auto found = kinds_.find(recipes_.session(variant).target().origin);
  return found == kinds_.end() ? none : found->second;
}

std::vector<int> Devices::all_numbers() const {
  std::set<int> numbers;
  for (const auto& [target, kind] : kinds_)
    if (!kind.name.empty())
      numbers.insert(kind.numbers.begin(), kind.numbers.end());
  return {numbers.begin(), numbers.end()};
}

} // namespace wavesmith::host::sweep
