// What a command has to say, for people or as JSON.
#pragma once

#include "host/check/checker.hpp"

namespace wavesmith::host {

struct StepRecord {
  std::string name;
  std::string label;
  ws_role role;
  Value options;
  bool is_shipped;
  bool changed = false;
  std::vector<std::string> remarks;
  std::vector<std::pair<std::string, Value>> figures; ///< what a foreign step reported
  double seconds = 0;
  double verify_seconds = 0;
};

struct RunRecord {
  std::string runner;
  const Problem& problem;
  const TrialResult& call;          ///< the one whose launches and figures are shown
  const Verdict* verdict = nullptr; ///< null if nothing was checked

  bool is_wrong() const { return verdict != nullptr && !verdict->ok(); }
};

struct Report {
  std::string name;
  std::string target;
  std::vector<StepRecord> steps;
  std::string code_sha256;
  std::vector<std::pair<std::string, Value>> parts; ///< from plugins; the last to report a key wins
  std::vector<std::string> warnings; ///< what plugins reported as `warning`, each once
  std::optional<RunRecord> run;
  std::vector<std::string> files;
  std::string graph;

  void add(const core::Answer& answer);
  void set_code(std::string_view code);
};

/// Prints to standard output, and returns the exit status that goes with it.
int print_report(const Report& report, bool json);

/// On standard error.
void print_warnings(const Report& report);
void print_json_report(const Report& report);
void print_json(Value value);
/// For --time-passes, on standard error.
void print_timings(const std::vector<StepRecord>& records);

} // namespace wavesmith::host
