// A job with variants: each is a job of its own up to the emitter, and then their graphs are
// joined.
#include "host/job/job.hpp"
#include "host/job/join.hpp"

#include <wavesmith/find.hpp>

namespace wavesmith::host {
namespace {

bool is_below_graph(const core::Step& step) {
  return is_emitter(step) || step.plugin->descriptor.role == WS_MACHINE_PASS;
}

} // namespace

std::string Job::machine_recipe() const {
  std::string text;
  for (const core::Step& step : steps_)
    if (step.plugin->descriptor.role == WS_MACHINE_PASS)
      text += step.plugin->file.string() + core::toml_text(session_.graph().value(step.options));
  return text;
}

std::unique_ptr<Job> Job::part(const Flags& flags) {
  auto job = std::make_unique<Job>(flags, Input::Source);
  if (job->has_variants())
    refuse("{}: a variant cannot have variants or a range of sizes itself",
           job->pipeline_.files.front().string());
  if (flags_.remarks)
    job->session_.on_remark = [this](const std::string& plugin, const std::string& remark) {
      if (printed_remarks_.insert(plugin + remark).second)
        session_.on_remark(plugin, remark);
    };
  std::optional<core::Step> runner = runner_;
  job->plan(std::ranges::any_of(steps_, is_emitter), runner ? &*runner : nullptr);
  inputs_.insert(inputs_.end(), job->inputs_.begin(), job->inputs_.end());
  return job;
}

/// For a range, the passes run as far as the tiling, by when one may have left a plan.
std::vector<Variant> Job::plan_variants() {
  Flags flags = flags_;
  flags.invariant = session_.graph().root().get("invariant")
                        ? session_.graph().root().get("invariant").string()
                        : "";
  if (!range_)
    return variants_of(pipeline_, flags, session_.signature());
  const auto range = *range_;
  Flags planning = variants_of(range, {}, flags).front().flags;
  planning.dump_after.clear();
  planning.check_each = false;
  const std::unique_ptr<Job> job = part(planning);
  const Graph graph = job->session_.graph();
  graph.root().set("for_range", Fields{{range.size, std::vector{range.least, range.most}}});
  job->run_steps([&](const core::Step& step) {
    return is_below_graph(step) || graph.has_property("tiling_chosen");
  });
  add_to_report(*job);
  return variants_of(range, graph.root().get("variants"), flags);
}

void Job::add_to_report(const Job& part) {
  for (const StepRecord& own : part.report_.steps)
    if (const auto record = std::ranges::find(report_.steps, own.label, &StepRecord::label);
        record != report_.steps.end()) {
      record->changed |= own.changed;
      for (const std::string& remark : own.remarks)
        add_once(record->remarks, remark);
      for (const auto& [key, value] : own.figures)
        record->figures.emplace_back(key, copied_into(session_.graph(), value));
      record->seconds += own.seconds;
      record->verify_seconds += own.verify_seconds;
    }
  for (const std::string& warning : part.report_.warnings)
    add_once(report_.warnings, warning);
}

/// Those that come out alike are one.
void Job::join_variants() {
  if (session_.is_graph_text())
    refuse("{} is graph text, but variants are compiled from a kernel file", flags_.file);
  struct Part {
    std::unique_ptr<Job> job;
    std::string when;
    void take_on(const Variant& other) { when = fmt::format("({}) || ({})", when, other.when); }
  };
  const std::vector<Variant> variants = plan_variants();
  std::vector<Part> parts;
  for (const Variant& variant : variants) {
    if (range_ && parts.size() == most_variants_of_range) {
      parts.back().take_on(variant);
      continue;
    }
    std::unique_ptr<Job> job = part(variant.flags);
    job->run_steps(is_below_graph);
    const auto twin = std::ranges::find_if(parts, [&](const Part& other) {
      return other.job->machine_recipe() == job->machine_recipe() &&
             are_alike(other.job->session_.graph(), job->session_.graph());
    });
    if (twin == parts.end())
      job->run_steps(is_emitter);
    add_to_report(*job);
    if (twin == parts.end())
      parts.push_back({std::move(job), variant.when});
    else
      twin->take_on(variant);
  }
  for (const auto& [job, when] : parts)
    join_graph(session_.graph(), job->session_.graph(), parts.size() == 1 ? "true" : when);
}

} // namespace wavesmith::host
