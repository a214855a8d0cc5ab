// What compile, run and opt share: one input, its target, and a pipeline to take it through.
#pragma once

#include "core/pipeline/plan.hpp"
#include "host/dumps.hpp"
#include "host/launch/compiled_kernel.hpp"
#include "host/report.hpp"

namespace wavesmith::host {

/// --check-each found the pass that changes the result.
class WrongPass : public std::runtime_error {
public:
  WrongPass(std::string pass, const std::string& message)
      : std::runtime_error(message), pass_(std::move(pass)) {}
  const std::string& pass() const { return pass_; }

private:
  std::string pass_;
};

/// A step refused, and the pipeline has other options to try.
class WorthRetrying : public Error {
public:
  explicit WorthRetrying(const Error& refusal) : Error(refusal) {}
};

class Job {
public:
  enum class Input { Source, SourceOrCompiled };

  /// Reads the input, its target and the pipeline's files. `flags` must outlive it.
  Job(const Flags& flags, Input input);

  core::Session& session() { return session_; }
  core::Loader& loader() { return loader_; }
  Report& report() { return report_; }
  /// The [launch] table, if the input is to be run as it is.
  const core::Setting* launch_table() const { return launch_table_; }
  /// The files read so far, which no output may replace.
  std::vector<std::filesystem::path>& inputs() { return inputs_; }

  /// The runner that the flags, or else the target, ask for.
  core::Step runner();
  /// Loads and checks all the steps. --set may also name `runner`.
  void plan(bool emit, core::Step* runner = nullptr);
  /// The planned steps as a pipeline file, for --print-pipeline.
  int print_pipeline();
  void run_passes();
  /// Runs all the steps, which must have been planned to emit.
  CompiledKernel compile();

private:
  /// Does the reading, which decides the search path.
  core::Loader open(Input input);
  void set_header();
  core::Answer apply(const core::Step& step);
  core::Setting target_name() const;

  const Flags& flags_;
  core::Installation installation_;
  core::Session session_;
  Dumps dumps_{flags_, session_.graph()};
  const core::Setting* launch_table_ = nullptr;
  core::Pipeline pipeline_;
  std::vector<std::filesystem::path> inputs_;
  Report report_;
  core::Loader loader_; ///< after all that open() fills
  std::vector<core::Step> steps_;
  core::Step interpreter_;
  core::Answer last_answer_;
};

/// The pipeline that --pipeline names, or else the default one.
core::Pipeline read_pipeline(const core::Installation& installation, const Flags& flags);
/// The folders of --plugin-path, then the pipeline's own.
std::vector<core::Setting> plugin_folders(const Flags& flags, const core::Pipeline& pipeline);

} // namespace wavesmith::host
