// --check-each: runs the graph or its code after each pass, and compares with the formula.
#pragma once

#include "host/check/search.hpp"
#include "host/job/lookahead.hpp"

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

/// It uses the user's own sizes and layouts as far as the flags give them. Other sizes suit the
/// graph as each pass leaves it.
class StepChecker {
public:
  StepChecker(core::Session& session, const core::Step& interpreter, DataFlags flags)
      : session_(session), interpreter_(interpreter),
        request_(request_for(session, std::move(flags))) {}

  /// `culprit` is the last to have touched the graph.
  void check(const std::string& culprit, std::string_view deed) {
    const Launcher launcher = graph_launcher(session_, request_.signature());
    judge(culprit, deed, {session_, interpreter_, launcher});
  }

  /// Finishes a copy of the code with the shipped passes, and runs that in the target's runner.
  void check_code(const std::string& culprit, std::string_view deed, const Lookahead& lookahead) {
    std::optional<Finished> finished;
    try {
      finished.emplace(lookahead.finish(session_));
    } catch (const Error& error) {
      if (std::string_view(error.what()).find(": out of ") != std::string_view::npos)
        return; // The pipeline's own passes refuse that, or do better.
      throw WrongPass(culprit, fmt::format("{} leaves code that cannot be finished:\n  {}", culprit,
                                           error.what()));
    }
    const std::optional<core::Step> runner = core::target_runner(session_, lookahead.loader);
    const std::string& code = finished->kernel.code();
    if (runner && std::exchange(checked_code_, code) != code)
      judge(culprit, deed, {*finished->session, untimed(*runner), finished->kernel.launcher, code});
  }

private:
  void judge(const std::string& culprit, std::string_view deed, const Program& program) {
    Verdict verdict;
    try {
      verdict = check_kernel(request_, program);
    } catch (const Error& error) {
      throw Error(error.failure(), fmt::format("after {}: {}", culprit, error.what()));
    }
    if (const std::string flags = verdict.repeat_flags(); !verdict.ok())
      throw WrongPass(culprit, fmt::format("{} {}{}:\n  {}", culprit, deed,
                                           flags.empty() ? "" : " (" + flags + ")",
                                           fmt::join(verdict.faults(), "\n  ")));
  }

  static Request request_for(const core::Session& session, DataFlags flags) {
    // A tensor may be null only once some pass has removed its loads.
    flags.nulls.clear();
    flags.outputs.clear();
    flags.model = false;
    return {session.signature(), session.target(), std::move(flags)};
  }

  core::Session& session_;
  const core::Step& interpreter_;
  Request request_;
  std::string checked_code_;
};

} // namespace wavesmith::host
