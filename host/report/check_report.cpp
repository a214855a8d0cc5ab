#include "host/report/check_report.hpp"

#include <fmt/format.h>

#include <cmath>

namespace wavesmith::host {
namespace {

using Lines = std::vector<std::pair<std::string, std::string>>;

std::string summary_of(const Comparison& comparison) {
  std::string text = fmt::format("{} of {} elements right",
                                 comparison.elements - comparison.mismatches - comparison.undecided,
                                 comparison.elements);
  if (comparison.undecided != 0)
    text += fmt::format(", {} not decided by the inputs", comparison.undecided);
  if (comparison.saturated != 0)
    text += fmt::format(", {} beyond their type's range", comparison.saturated);
  return text + (comparison.exact == comparison.elements && comparison.mismatches == 0
                     ? ", exactly"
                     : fmt::format(", largest error {:.3g}", comparison.max_error));
}

std::string scalars_of(const Outcome& trial) {
  std::string text;
  for (size_t i = 0; i < trial.result.scalars.size(); ++i)
    text += fmt::format("{}{}={:.9g}", i == 0 ? " with " : ",",
                        trial.setup.problem.signature.scalars[i].name, trial.result.scalars[i]);
  return text;
}

/// A search repeats its kinds of trial, so only the first of each kind at the run's size is shown.
void add_trials(const Verdict& verdict, Lines& lines) {
  std::set<std::string> shown;
  for (const Outcome& trial : verdict.trials)
    if (trial.setup.problem.sizes == verdict.real().setup.problem.sizes &&
        shown.insert(trial.setup.name).second)
      lines.emplace_back(trial.setup.name,
                         summary_of(trial.result.comparison) +
                             (&trial == &verdict.real() ? scalars_of(trial) : ""));
}

/// Where coverage tells, only those sizes are named that reached new code or failed.
void add_other_sizes(const Verdict& verdict, Lines& lines) {
  constexpr size_t width = 78;
  const size_t first = lines.size();
  const auto add = [&](const std::string& text) {
    if (lines.size() == first || lines.back().second.size() + text.size() >= width)
      lines.emplace_back(lines.size() == first ? "other sizes" : "", text);
    else
      lines.back().second += "  " + text;
  };
  std::set<Sizes> named{verdict.real().setup.problem.sizes};
  std::set<Sizes> all = named;
  for (const Outcome& trial : verdict.trials) {
    const Problem& problem = trial.setup.problem;
    all.insert(problem.sizes);
    if ((trial.is_new || !trial.ok || !verdict.coverage.is_known()) &&
        named.insert(problem.sizes).second)
      add(sizes_text(problem));
  }
  if (all.size() > named.size())
    add(fmt::format("{}{} that reached no other code", named.size() > 1 ? "and " : "",
                    all.size() - named.size()));
}

void add_coverage(const Coverage& coverage, Lines& lines) {
  // Rounded down, so that 100% means all.
  std::string text = fmt::format("{:.1f}% of {} instructions ran",
                                 std::floor(1000 * coverage.share()) / 10, coverage.instructions());
  if (coverage.ways() != 0)
    text += fmt::format(", {} of {} ways out of branches", coverage.ways_taken(), coverage.ways());
  if (coverage.loops() != 0)
    text += fmt::format(", {} of {} loops", coverage.loops_ran(), coverage.loops());
  lines.emplace_back("coverage", text);
}

std::string caveat_of(const Coverage& coverage) {
  if (coverage.main_loop() == Coverage::Turns::None)
    return "the main loop never ran";
  return coverage.main_loop() == Coverage::Turns::One ? "the main loop never repeated" : "";
}

std::string result_of(const Verdict& verdict) {
  if (!verdict.ok())
    return verdict.failure() != nullptr ? "WRONG" : "NOT SHOWN TO BE RIGHT";
  const std::string caveat = caveat_of(verdict.coverage);
  return "right, with no findings" + (caveat.empty() ? "" : ", but " + caveat);
}

} // namespace

Lines check_lines(const Verdict& verdict) {
  Lines lines;
  add_trials(verdict, lines);
  add_other_sizes(verdict, lines);
  if (verdict.coverage.is_known())
    add_coverage(verdict.coverage, lines);
  lines.emplace_back("result", result_of(verdict));
  return lines;
}

} // namespace wavesmith::host
