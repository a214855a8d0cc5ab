// --check-each: interprets the graph after each pass, and compares the result with the formula's.
#pragma once

#include "host/check/search.hpp"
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
    Verdict verdict;
    try {
      verdict = check_kernel(request_, {session_, interpreter_, launcher});
    } catch (const Error& error) {
      throw Error(error.failure(), fmt::format("after {}: {}", culprit, error.what()));
    }
    if (const std::string flags = verdict.repeat_flags(); !verdict.ok())
      throw WrongPass(culprit, fmt::format("{} {}{}:\n  {}", culprit, deed,
                                           flags.empty() ? "" : " (" + flags + ")",
                                           fmt::join(verdict.faults(), "\n  ")));
  }

private:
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
};

} // namespace wavesmith::host
