// What compile, run and opt share: one input, its target, and a pipeline to take it through.
#pragma once

#include "core/pipeline/plan.hpp"
#include "host/job/attempt.hpp"
#include "host/job/dumps.hpp"
#include "host/job/lookahead.hpp"
#include "host/job/reproducer.hpp"
#include "host/job/variants.hpp"
#include "host/launch/compiled_kernel.hpp"
#include "host/report/report.hpp"

namespace wavesmith::host {

/// A step refused, and another attempt may succeed.
class WorthRetrying : public Error {
public:
  WorthRetrying(const Error& refusal, int attempt, bool is_shortage)
      : Error(refusal), attempt_(attempt), is_shortage_(is_shortage) {}
  int attempt() const { return attempt_; }
  /// Whether a shipped step ran out of registers or LDS, which is what retries are for.
  bool is_shortage() const { return is_shortage_; }

private:
  int attempt_;
  bool is_shortage_;
};

/// The step that Flags::stop_before names is next.
struct Stopped {
  Reproducer reproducer;
};

inline bool is_emitter(const core::Step& step) {
  return step.plugin->descriptor.role == WS_EMITTER;
}

class Job {
public:
  enum class Input { Source, SourceOrCompiled };

  /// Reads the input, its target and the pipeline's files. `flags` must outlive it.
  Job(const Flags& flags, Input input);

  core::Session& session() { return session_; }
  core::Loader& loader() { return loader_; }
  const core::Pipeline& pipeline() const { return pipeline_; }
  Report& report() { return report_; }
  /// The [launch] table, if the input is to be run as it is.
  const core::Setting* launch_table() const { return launch_table_; }
  /// The files read so far, which no output may replace.
  std::vector<std::filesystem::path>& inputs() { return inputs_; }
  const std::vector<std::filesystem::path>& inputs() const { return inputs_; }

  /// The runner that the flags, or else the target, ask for.
  core::Step runner();
  /// Loads and checks all the steps. --set may also name `runner`.
  void plan(bool emit, core::Step* runner = nullptr);
  /// Prints the planned steps as a pipeline file, and returns the exit status.
  int print_pipeline();
  void run_passes();
  /// Runs all the steps, which must have been planned to emit.
  CompiledKernel compile();
  /// The same, with a record of how it was built, and sealed.
  CompiledKernel compile_to_keep();

  /// Of the step that is running, or that failed. It means nothing if several jobs run at once.
  static Position position();

private:
  /// Does the reading, which decides the search path.
  core::Loader open(Input input);
  std::optional<core::FoundFunction> find_function(const std::string& name,
                                                   const std::string& plugin) const;
  void set_header();
  void set_sizes(const formula::Signature& signature);
  /// Goes on from where it last stopped.
  void run_steps(const std::function<bool(const core::Step&)>& stops_at);
  void record(size_t index);
  Lookahead lookahead() { return {loader_, pipeline_, flags_.skips}; }
  /// The machine passes and their options, as text.
  std::string machine_recipe() const;
  bool has_variants() const { return range_ || !pipeline_.variants.empty(); }
  std::vector<Variant> plan_variants();
  /// Another job on the same input, planned alike.
  std::unique_ptr<Job> part(const Flags& flags);
  void add_to_report(const Job& part);
  void join_variants();
  core::Answer apply(size_t index);
  core::Setting machine_of(const core::Setting& launch) const;
  core::Setting target_name() const;

  const Flags& flags_;
  core::Installation installation_;
  core::Session session_;
  Dumps dumps_{flags_, session_.graph()};
  const core::Setting* launch_table_ = nullptr;
  core::Pipeline pipeline_;
  std::vector<std::filesystem::path> inputs_;
  std::optional<SizeRange> range_;
  Report report_;
  core::Loader loader_; ///< after all that open() fills
  std::vector<core::Step> steps_;
  std::optional<core::Step> runner_; ///< that was planned with them
  core::Step interpreter_;
  core::Answer last_answer_;
  size_t next_step_ = 0;
  std::set<std::string> printed_remarks_; ///< by variants, which repeat each other
};

/// Nothing is written before the passes have run, so an action that uses a Job can start again.
template <class Action> auto with_retry(Flags flags, const Action& action) {
  for (;;) {
    try {
      return action(flags);
    } catch (const WorthRetrying& refusal) {
      flags.attempt = refusal.attempt();
      if (!refusal.is_shortage() && !formula::has(flags.refusals, refusal.what()))
        flags.refusals.emplace_back(refusal.what());
      if (flags.remarks || !flags.dump_after.empty())
        fmt::print(stderr, "# starting again with {}, after {}\n", attempt_text(flags.attempt),
                   refusal.what());
    }
  }
}

/// Says whether any exception is a refusal or a fault.
Error as_error(const std::exception& error);

/// The pipeline that --pipeline names, or else the default one.
core::Pipeline read_pipeline(const core::Installation& installation, const Flags& flags);
/// The folders of --plugin-path, then the pipeline's own.
std::vector<core::Setting> plugin_folders(const Flags& flags, const core::Pipeline& pipeline);

} // namespace wavesmith::host
