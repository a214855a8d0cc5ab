// Runs trials of one kernel, and gathers what they show.
#pragma once

#include "host/check/coverage.hpp"
#include "host/check/setups.hpp"
#include "host/check/trial.hpp"

#include <deque>
#include <set>

namespace wavesmith::host {

struct Outcome {
  Setup setup;
  TrialResult result;
  bool ok = true;
  bool is_new = false; ///< whether it reached code that no earlier trial had
};

struct Verdict {
  /// The two trials on the data that the flags describe, and then the others in the order run.
  std::deque<Outcome> trials;
  /// Those of all trials, each once: tables with `kind`, `message` and perhaps `instruction`.
  std::vector<Value> findings;
  /// The `disputed` findings of foreign code, by offset. They do not count against it.
  std::map<int64_t, Value> excused;
  Coverage coverage;

  const Outcome& whole() const { return trials[0]; }
  const Outcome& real() const { return trials[1]; }
  /// The first trial with a wrong result or a finding, or null.
  const Outcome* failure() const;
  bool ok() const { return failure() == nullptr && findings.empty(); }
  /// Over the first two trials, and if they have no mismatch, the first other that has.
  Comparison total() const;
  /// What is wrong, a line each.
  std::vector<std::string> faults() const;
  /// Empty if nothing was excused.
  std::string dispute_warning() const;
  /// Added to the command, these flags show the first failure again. Empty if there is none.
  std::string repeat_flags() const;
};

/// Only one trial's data is in memory at a time.
class Checker {
public:
  /// Is handed each call of the runner to make, so that it can limit its time.
  using Guard = std::function<void(const Problem&, const std::function<void()>& call)>;

  explicit Checker(const Program& program, Guard guard = {})
      : program_(program), guard_(std::move(guard)) {}

  const Program& program() const { return program_; }
  const Verdict& verdict() const { return verdict_; }
  Verdict take_verdict() { return std::move(verdict_); }

  /// Runs the two trials that every verdict needs, whatever came before.
  void check_described(const Problem& problem);
  /// Runs one more, unless the kernel has failed already.
  void check(Setup setup);
  /// Runs the further trials at this size.
  void check_further(const Problem& problem);

private:
  TrialResult call(const Setup& setup, const core::Step& runner) const;
  Outcome run(Setup setup, const core::Step& runner);
  void add_findings(Outcome& outcome);
  void add_finding(std::string_view kind, const std::string& message);
  void note_missing_strides(const Problem& problem);
  void note_flushing(Setup setup);
  void require_decisions();

  Program program_;
  Guard guard_;
  Verdict verdict_;
  std::set<std::string> seen_; ///< the findings so far
};

/// A runner's finding, on one line.
std::string finding_text(Value finding);

} // namespace wavesmith::host
