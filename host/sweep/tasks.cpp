#include "host/sweep/tasks.hpp"

#include "host/check/search.hpp"
#include "host/check/timer.hpp"
#include "host/check/usage.hpp"
#include "host/io/json.hpp"
#include "host/job/crash.hpp"
#include "host/job/job.hpp"
#include "host/roofline/roofline.hpp"
#include "host/sweep/check_size.hpp"
#include "host/sweep/devices.hpp"

#include <wavesmith/device/timing.hpp>

#include <fmt/format.h>

#include <numeric>

namespace wavesmith::host::sweep {
namespace {

constexpr double usual_terms = 0x1p28;

/// A variant that has compiled.
struct Build {
  Build(Flags given, int device)
      : flags(std::move(given)), job(flags, Job::Input::Source), runner(job.runner()),
        kernel(compile()) {
    runner = on_device(runner, device);
  }

  Program program(const core::Step& step) {
    return {job.session(), step, kernel.launcher, kernel.code()};
  }
  Request request(const DataFlags& data) {
    return {job.session().signature(), job.session().target(), data};
  }
  Problem problem(const DataFlags& data) { return request(data).problem(); }
  /// The time limit is meant for a variant's first check. A larger call gets more, in proportion.
  Checker::Guard guard() const {
    return [this](const Problem& problem, const std::function<void()>& call) {
      const double terms = cost_of_trial(problem.signature, problem.sizes);
      limited({sizes_text(problem), true}, call, std::max(1.0, terms / usual_terms));
    };
  }
  /// Each call of a runner has the time limit to itself.
  template <class Action>
  std::invoke_result_t<Action> limited(const Stage& stage, const Action& action,
                                       double times = 1) const {
    announce(stage);
    const TimeLimit limit(flags.time_limit.value_or(0) * times);
    return action();
  }

  Flags flags;
  Job job;
  core::Step runner;
  CompiledKernel kernel;

private:
  CompiledKernel compile() {
    job.plan(true, &runner);
    return job.compile();
  }
};

std::unique_ptr<Build> build(const Placed& placed) {
  return with_retry(placed.flags, [&](const Flags& tried) {
    return std::make_unique<Build>(tried, placed.device);
  });
}

/// The chosen runner, or else the target's own.
std::optional<core::Step> modeller(Build& variant) {
  const std::optional<core::Step> step =
      has_switch(variant.runner, model_option)
          ? variant.runner
          : core::target_runner(variant.job.session(), variant.job.loader());
  if (!step || !has_switch(*step, model_option))
    return std::nullopt;
  return switched(switched(*step, model_option, true), "listing", true);
}

void add_model(Build& variant, const Problem& problem, Fields& record) {
  const std::optional<core::Step> step = modeller(variant);
  if (!step)
    return;
  const TrialResult result =
      variant.limited({}, [&] { return run_modelled(problem, variant.program(*step)); });
  variant.job.report().add(with_roofline(problem, result, false));
  if (has_switch(variant.runner, time_option))
    return;
  const double seconds = result.reported("model")["seconds"].real();
  record.insert(record.end(), {{"timed_by", "model"},
                               {"seconds", seconds},
                               {"tflops", count_work(problem, result.scalars).rated_operations /
                                              seconds / 1e12}});
}

Fields fault_fields(const Verdict& verdict, const std::string& size) {
  return {{"status", "wrong"},
          {"reason", fmt::to_string(fmt::join(verdict.faults(), "\n"))},
          {"checked_size", size}};
}

/// What the plugins that are not shipped have said, each under its label.
void add_own_words(const Report& report, Fields& record) {
  Fields figures;
  Fields remarks;
  for (const StepRecord& step : report.steps) {
    std::map<std::string, Value> own; // of several variants, the last counts
    for (const auto& [key, value] : step.figures)
      if (key != "warning")
        own[key] = value;
    if (!own.empty())
      figures.emplace_back(step.label, Fields(own.begin(), own.end()));
    if (!step.is_shipped && !step.remarks.empty())
      remarks.emplace_back(step.label, step.remarks);
  }
  if (!figures.empty())
    record.emplace_back("figures", figures);
  if (!remarks.empty())
    record.emplace_back("remarks", remarks);
  if (!report.warnings.empty())
    record.emplace_back("warnings", report.warnings);
}

/// With what is known of the code.
std::string record_text(Build& variant, Fields record) {
  const Report& report = variant.job.report();
  record.insert(record.end(),
                {{"code_sha256", report.code_sha256}, {"retried", variant.flags.attempt != 0}});
  for (const char* part : {"resources", "model", "main_loop"})
    for (const auto& [key, value] : report.parts)
      if (key == part)
        record.emplace_back(part, value);
  add_own_words(report, record);
  return json_text(variant.job.session().graph().value(record));
}

double median(const std::vector<double>& values) { return device::quantile(values, 0.5); }

Fields summary_of(const std::vector<Value>& rounds, const std::vector<Value>* baseline,
                  int device) {
  std::vector<double> seconds;
  std::vector<double> tflops;
  std::vector<double> ratios;
  for (size_t i = 0; i < rounds.size(); ++i) {
    seconds.push_back(rounds[i]["seconds"].real());
    tflops.push_back(rounds[i]["tflops"].real());
    if (baseline != nullptr)
      ratios.push_back((*baseline)[i]["seconds"].real() / seconds.back());
  }
  const auto [least, most] = std::ranges::minmax(seconds);
  Fields measured{{"device", rounds[0]["device"]},
                  {"spread", (most - least) / median(seconds)},
                  {"rounds", seconds}};
  if (device != any_device)
    measured.emplace_back("device_number", device);
  Fields fields{
      {"timed_by", rounds[0]["simulated"].boolean_or(false) ? "simulated device" : "device"},
      {"seconds", median(seconds)},
      {"tflops", median(tflops)},
      {"measured", measured}};
  if (baseline != nullptr)
    fields.emplace_back("speedup", median(ratios));
  return fields;
}

} // namespace

Ending examine(const Placed& placed) {
  const Flags& flags = placed.flags;
  const std::unique_ptr<Build> variant = build(placed);
  const Problem timed = variant->problem(flags.data);
  const core::Step runner = untimed(variant->runner);
  Checker checker(variant->program(runner), variant->guard());
  DataFlags data = flags.data;
  data.model = false;
  data.sizes = {check_size(checker.program(), timed)};
  checker.check_described(variant->problem(data));
  const Verdict& verdict = checker.verdict();

  variant->job.report().add(verdict.real().result.answer);
  if (!verdict.ok())
    return {Ending::Kind::Wrong, record_text(*variant, fault_fields(verdict, data.sizes[0]))};
  Fields record{{"status", "right"}};
  add_model(*variant, timed, record);
  record.insert(record.end(), {{"checked_size", data.sizes[0]}, {"awaits_full_check", true}});
  return {Ending::Kind::Done, record_text(*variant, std::move(record))};
}

Ending examine_fully(const Placed& placed) {
  const Flags& flags = placed.flags;
  const std::unique_ptr<Build> variant = build(placed);
  const core::Step runner = untimed(variant->runner);
  DataFlags data = flags.data;
  data.model = false;
  data.sizes.clear();
  const Verdict verdict = check_kernel(variant->request(data), variant->program(runner),
                                       {variant->problem(flags.data).sizes, variant->guard()});
  if (verdict.ok())
    return {Ending::Kind::Done};
  variant->job.report().add(verdict.real().result.answer);
  const Outcome& failure = verdict.failure() != nullptr ? *verdict.failure() : verdict.real();
  Fields record = fault_fields(verdict, sizes_text(failure.setup.problem));
  record.emplace_back("repeat_flags", verdict.repeat_flags());
  return {Ending::Kind::Wrong, record_text(*variant, std::move(record))};
}

Ending time_together(const std::vector<Placed>& variants, int64_t rounds, bool has_baseline) {
  std::vector<std::unique_ptr<Build>> builds;
  std::map<std::vector<std::string>, Timer> timers; // a baseline may have other scalars
  for (const Placed& placed : variants) {
    announce({std::to_string(builds.size())});
    Build& variant = *builds.emplace_back(build(placed));
    DataFlags data = placed.flags.data;
    data.model = false;
    data.time_only = true;
    timers.try_emplace(data.scalars, variant.problem(data));
  }
  std::vector<std::vector<Value>> measured(builds.size());
  for (int64_t round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < builds.size(); ++turn) {
      // Back and forth, so that a clock that drifts favours no one.
      const size_t i = round % 2 == 0 ? turn : builds.size() - 1 - turn;
      Build& variant = *builds[i];
      const Timer& timer = timers.at(variant.flags.data.scalars);
      measured[i].push_back(
          variant
              .limited({std::to_string(i), true},
                       [&] { return timer.time(variant.program(variant.runner)); })
              .reported("measured"));
    }
  }
  std::vector<std::string> summaries;
  for (size_t i = 0; i < builds.size(); ++i) {
    announce({std::to_string(i)});
    summaries.push_back(json_text(builds[i]->job.session().graph().value(
        summary_of(measured[i], has_baseline ? measured.data() : nullptr, variants[i].device))));
  }
  return {Ending::Kind::Done, fmt::to_string(fmt::join(summaries, "\n"))};
}

} // namespace wavesmith::host::sweep
