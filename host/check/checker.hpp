// Checks a kernel twice against its formula: on small whole numbers, and on reals.
#pragma once

#include "host/check/trial.hpp"

namespace wavesmith::host {

struct Verdict {
  TrialResult whole;
  TrialResult real;
  /// Those of both runs, each once: tables with `kind`, `message` and perhaps `instruction`.
  std::vector<Value> findings;

  Comparison total() const;
  bool ok() const { return total().mismatches == 0 && findings.empty(); }
  /// What is wrong, a line each.
  std::vector<std::string> faults() const;
};

class Checker {
public:
  explicit Checker(Problem problem)
      : problem_(std::move(problem)), whole_(problem_, Numbers::Whole),
        real_(problem_, Numbers::Real) {}
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;

  const Problem& problem() const { return problem_; }
  Verdict check(const Program& program);

private:
  Problem problem_;
  Trial whole_;
  Trial real_;
};

/// As --size takes them: "m=300,n=200".
std::string sizes_text(const Problem& problem);

} // namespace wavesmith::host
