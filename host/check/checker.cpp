#include "host/check/checker.hpp"

#include "host/check/timer.hpp"
#include "host/io/toml_lines.hpp"

#include <fmt/format.h>

#include <set>

namespace wavesmith::host {
namespace {

std::string describe(Value finding) {
  const Value instruction = finding["instruction"];
  return fmt::format("{}: {}{}", bare_text(finding["kind"]), bare_text(finding["message"]),
                     instruction ? fmt::format(" (at {})", bare_text(instruction)) : "");
}

std::vector<Value> findings_of(const TrialResult& result, Graph graph) {
  std::vector<Value> findings = result.reported("findings").items();
  for (const std::string& message : result.stray_writes)
    findings.push_back(graph.value(Fields{{"kind", "out_of_bounds"}, {"message", message}}));
  return findings;
}

} // namespace

Comparison Verdict::total() const {
  Comparison sum = whole.comparison;
  sum.add(real.comparison);
  return sum;
}

std::vector<std::string> Verdict::faults() const {
  std::vector<std::string> lines;
  for (const TrialResult* result : {&whole, &real})
    if (const std::optional<Mismatch>& first = result->comparison.first)
      lines.push_back(fmt::format("{} of {} elements are wrong on {}; {}[{}] is {}, not {}",
                                  result->comparison.mismatches, result->comparison.elements,
                                  result == &whole ? "whole numbers" : "reals", first->tensor,
                                  fmt::join(first->index, ","), first->got, first->expected));
  for (const Value finding : findings)
    lines.push_back(describe(finding));
  return lines;
}

Verdict Checker::check(const Program& program) {
  // Only the second run's report is shown, so the first need neither model nor measure its time.
  Verdict verdict{whole_.run(program.with(untimed(program.runner))), real_.run(program)};
  add_rates(problem_, verdict.real);
  // The runs order their waves differently, so one fault may be worded in two ways.
  std::set<std::string> seen;
  try {
    for (const TrialResult* result : {&verdict.whole, &verdict.real}) {
      const std::set<std::string> earlier = seen;
      for (const Value finding : findings_of(*result, program.session.graph())) {
        const std::string message(finding["message"].string());
        const Value instruction = finding["instruction"];
        const std::string identity = fmt::format("{} {}", finding["kind"].string(),
                                                 instruction ? bare_text(instruction) : message);
        seen.insert(identity);
        if (!earlier.contains(identity))
          verdict.findings.push_back(finding);
      }
    }
  } catch (const Error& error) {
    fail("{} reported findings that are not a list of {{kind, message, instruction}}: {}",
         program.runner.name, error.what());
  }
  return verdict;
}

std::string sizes_text(const Problem& problem) {
  std::vector<std::string> sizes;
  sizes.reserve(problem.sizes.size());
  for (size_t i = 0; i < problem.sizes.size(); ++i)
    sizes.push_back(fmt::format("{}={}", problem.signature.sizes[i].name, problem.sizes[i]));
  return fmt::format("{}", fmt::join(sizes, ","));
}

} // namespace wavesmith::host
