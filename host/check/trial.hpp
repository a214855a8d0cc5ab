// One set of inputs with the results that the formula expects.
#pragma once

#include "core/pipeline/session.hpp"
#include "host/check/compare.hpp"
#include "host/check/contents.hpp"
#include "host/check/tensor_memory.hpp"
#include "host/launch/launcher.hpp"

namespace wavesmith::host {

/// What to run, and with what.
struct Program {
  core::Session& session;
  const core::Step& runner;
  const Launcher& launcher;
  std::string_view code;   ///< empty for a runner of graphs
  bool is_foreign = false; ///< whether the code is another's work

  Program with(const core::Step& other) const {
    return {session, other, launcher, code, is_foreign};
  }
};

/// Whether every value fits its place in the launches.
bool can_launch(const Problem& problem, const Launcher& launcher);

// The host steers a runner through those of its options that are true or false.
bool has_switch(const core::Step& runner, std::string_view name);
/// The same runner if it has no such option.
core::Step switched(core::Step runner, std::string_view name, bool value);
/// One that neither models nor measures the time of a checked run.
core::Step untimed(const core::Step& runner);

/// By the tensor that is at home there.
using Memories = std::map<size_t, TensorMemory>;

struct TrialResult {
  std::vector<double> scalars;
  Comparison comparison;
  std::vector<std::string> stray_writes; ///< one message for each tensor whose memory had one
  std::vector<std::string> contested;    ///< the outputs in which the formula lets writes meet
  core::Answer answer;
  int64_t workspace_bytes = 0;
  std::vector<PackedLaunch> launches;                     ///< none for a runner of graphs
  std::vector<std::pair<std::string, std::string>> files; ///< paths and bytes, for --output

  Value reported(std::string_view key) const { return answer.reported(key); }
};

class Trial {
public:
  /// `problem` must outlive it.
  Trial(const Problem& problem, Numbers numbers);

  TrialResult run(const Program& program);

private:
  /// Writes the inputs and works out the expected results. Returns how far those overfill the
  /// range of their types: above 1, over a quarter of some output saturates.
  double prepare(double damping);
  /// Null for a tensor that has no memory.
  TensorMemory* memory_of(size_t tensor);
  void launch(const Program& program, TrialResult& result);

  const Problem& problem_;
  Numbers numbers_;
  std::vector<double> scalars_;
  Memories memories_;
  std::map<std::string, Expected> expected_;
};

/// Calls a runner for its timing. Allocations that `memories` lacks have sizes, but no memory.
TrialResult run_unchecked(const Problem& problem, const Program& program,
                          const Memories& memories = {});

} // namespace wavesmith::host
