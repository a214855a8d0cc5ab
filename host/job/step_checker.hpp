// --check-each: interprets the graph after each pass, and compares the result with the formula's.
#pragma once

#include "host/check/checker.hpp"
#include "host/launch/compiled_kernel.hpp"

#include <fmt/format.h>

namespace wavesmith::host {

/// Names the pass that changes the result.
class WrongPass : public std::runtime_error {
public:
  WrongPass(std::string pass, const std::string& message)
      : std::runtime_error(message), pass_(std::move(pass)) {}
  const std::string& pass() const { return pass_; }

private:
  std::string pass_;
};

/// It uses the user's own sizes and layouts as far as the flags give them.
class StepChecker {
public:
  StepChecker(core::Session& session, const core::Step& interpreter, DataFlags flags)
      : session_(session), interpreter_(interpreter),
        checker_(problem_for(session, std::move(flags))) {}

  /// `culprit` is the last to have touched the graph.
  void check(const std::string& culprit, std::string_view deed) {
    const Launcher launcher = graph_launcher(session_, checker_.problem().signature);
    std::vector<std::string> faults;
    try {
      faults = checker_.check({session_, interpreter_, launcher}).faults();
    } catch (const Error& error) {
      throw Error(error.failure(), fmt::format("after {}: {}", culprit, error.what()));
    }
    if (!faults.empty())
      throw WrongPass(culprit,
                      fmt::format("{} {} (--size {}):\n  {}", culprit, deed,
                                  sizes_text(checker_.problem()), fmt::join(faults, "\n  ")));
  }

private:
  static Problem problem_for(const core::Session& session, DataFlags flags) {
    const formula::Signature signature = session.signature();
    if (flags.inputs.empty()) {
      const std::vector<std::string> samples = sample_sizes(signature);
      flags.sizes.insert(flags.sizes.begin(), samples.begin(), samples.end());
    }
    // A tensor may be null only once some pass has removed its loads.
    flags.nulls.clear();
    flags.outputs.clear();
    flags.model = false;
    return make_problem(signature, session.target(), flags);
  }

  core::Session& session_;
  const core::Step& interpreter_;
  Checker checker_;
};

} // namespace wavesmith::host
