#include "host/check/checker.hpp"

#include "host/check/survey.hpp"
#include "host/check/timer.hpp"
#include "host/io/toml_lines.hpp"

#include <fmt/format.h>

namespace wavesmith::host {
namespace {

std::vector<Value> findings_of(const TrialResult& result, Graph graph) {
  std::vector<Value> findings = result.reported("findings").items();
  std::erase_if(findings, [&](Value finding) {
    return finding["rewritten"] && formula::has(result.contested, finding["rewritten"].string());
  });
  for (const std::string& message : result.stray_writes)
    findings.push_back(graph.value(Fields{{"kind", "out_of_bounds"}, {"message", message}}));
  return findings;
}

bool decides_nothing(const Outcome& outcome) {
  const Comparison& comparison = outcome.result.comparison;
  return comparison.elements != 0 && comparison.undecided == comparison.elements;
}

} // namespace

std::string finding_text(Value finding) {
  const Value instruction = finding["instruction"];
  return fmt::format("{}: {}{}", bare_text(finding["kind"]), bare_text(finding["message"]),
                     instruction ? fmt::format(" (at {})", bare_text(instruction)) : "");
}

const Outcome* Verdict::failure() const {
  const auto found = std::ranges::find(trials, false, &Outcome::ok);
  return found == trials.end() ? nullptr : &*found;
}

Comparison Verdict::total() const {
  Comparison sum = whole().result.comparison;
  sum.add(real().result.comparison);
  for (const Outcome& trial : trials)
    if (sum.mismatches == 0 && trial.result.comparison.mismatches != 0)
      sum.add(trial.result.comparison);
  return sum;
}

std::vector<std::string> Verdict::faults() const {
  std::vector<std::string> lines;
  for (const Outcome& trial : trials) {
    const Comparison& comparison = trial.result.comparison;
    if (const std::optional<Mismatch>& first = comparison.first)
      lines.push_back(fmt::format("{} of {} elements are wrong on {}; {}[{}] is {}, not {}",
                                  comparison.mismatches, comparison.elements, trial.setup.name,
                                  first->tensor, fmt::join(first->index, ","), first->got,
                                  first->expected));
  }
  for (const Value finding : findings)
    lines.push_back(finding_text(finding));
  return lines;
}

std::string Verdict::dispute_warning() const {
  if (excused.empty())
    return "";
  return fmt::format(
      "{} instruction{} a rule that the maker's own kernels break too, so that is no fault in "
      "code from elsewhere. The first: {}",
      excused.size(), excused.size() == 1 ? " breaks" : "s break",
      finding_text(excused.begin()->second));
}

std::string Verdict::repeat_flags() const {
  const Outcome* failed = failure();
  return failed == nullptr ? "" : flags_for(failed->setup.problem, real().setup.problem);
}

void Checker::check_described(const Problem& problem) {
  // Only one trial's report is shown, so the others need neither model nor measure their time.
  Outcome whole = run(whole_setup(problem), untimed(program_.runner));
  Outcome real = run(real_setup(problem), program_.runner);
  add_rates(problem, real.result);
  verdict_.trials.push_front(std::move(real));
  verdict_.trials.push_front(std::move(whole));
  require_decisions();
}

void Checker::check(Setup setup) {
  if (verdict_.ok())
    verdict_.trials.push_back(run(std::move(setup), untimed(program_.runner)));
}

void Checker::check_further(const Problem& problem) {
  for (Setup& setup : further_setups(problem))
    check(std::move(setup));
}

TrialResult Checker::call(const Setup& setup, const core::Step& runner) const {
  Trial trial(setup.problem, setup.numbers);
  TrialResult result;
  const auto run = [&] { result = trial.run(program_.with(runner)); };
  guard_ ? guard_(setup.problem, run) : run();
  return result;
}

Outcome Checker::run(Setup setup, const core::Step& runner) {
  Outcome outcome{std::move(setup)};
  const Problem& problem = outcome.setup.problem;
  outcome.result = call(outcome.setup, runner);
  try {
    outcome.is_new = verdict_.coverage.add(outcome.result.reported("coverage"));
  } catch (const Error& error) {
    fail("{} reported a `coverage` that cannot be read: {}", runner.name, error.what());
  }
  try {
    add_findings(outcome);
  } catch (const Error& error) {
    fail("{} reported findings that are not a list of {{kind, message, instruction}}: {}",
         runner.name, error.what());
  }
  if (!outcome.ok)
    note_missing_strides(problem);
  if (outcome.result.comparison.mismatches != 0)
    note_flushing(outcome.setup);
  return outcome;
}

/// Trials order their waves differently, so one fault may be worded in several ways.
void Checker::add_findings(Outcome& outcome) {
  std::vector<Value> findings = findings_of(outcome.result, program_.session.graph());
  std::erase_if(findings, [&](Value finding) {
    const bool excused = program_.is_foreign && finding["disputed"];
    if (excused)
      verdict_.excused.try_emplace(finding["offset"].integer_or(0), finding);
    return excused;
  });
  outcome.ok = findings.empty() && outcome.result.comparison.mismatches == 0;
  const std::set<std::string> earlier = seen_;
  for (const Value finding : findings) {
    const std::string message(finding["message"].string());
    const Value instruction = finding["instruction"];
    const std::string identity = fmt::format("{} {}", finding["kind"].string(),
                                             instruction ? bare_text(instruction) : message);
    seen_.insert(identity);
    if (!earlier.contains(identity))
      verdict_.findings.push_back(finding);
  }
}

void Checker::add_finding(std::string_view kind, const std::string& message) {
  if (seen_.emplace(kind).second)
    verdict_.findings.push_back(
        program_.session.graph().value(Fields{{"kind", kind}, {"message", message}}));
}

void Checker::note_missing_strides(const Problem& problem) {
  const std::set<std::string> taken = parameters_of(program_);
  std::vector<std::string> missing;
  for (const Layout& layout : problem.tensors)
    if (const std::optional<size_t> axis = gapped_axis(layout);
        axis && !taken.contains(stride_name(layout.tensor, *axis)))
      missing.push_back(stride_name(layout.tensor, *axis));
  if (!missing.empty())
    add_finding("missing_stride",
                fmt::format("the kernel is not given {}, so it cannot follow padded rows. If it is "
                            "only for contiguous tensors, promise that with assume.dense = true",
                            fmt::join(missing, ", ")));
}

/// Names the promise only if the same trial passes with it.
void Checker::note_flushing(Setup setup) {
  if (setup.problem.flushed_types.empty() ||
      std::exchange(setup.problem.signature.flush_subnormals, true))
    return;
  if (call(setup, untimed(program_.runner)).comparison.mismatches == 0)
    add_finding("flushed_subnormals",
                fmt::format("the kernel reads subnormal {} numbers as zero. If it may, promise "
                            "that with assume.flush_subnormals = true",
                            type_name(setup.problem.flushed_types[0])));
}

/// Further trials do not make up for it: they are not what was asked, and a zero decides too
/// easily.
void Checker::require_decisions() {
  const bool has_files =
      std::ranges::any_of(verdict_.real().setup.problem.tensors,
                          [](const Layout& layout) { return layout.input != nullptr; });
  if (decides_nothing(verdict_.real()) && (has_files || decides_nothing(verdict_.whole())))
    add_finding("undecided", "the inputs decide no element of the outputs, so any kernel would "
                             "pass on them");
}

} // namespace wavesmith::host
