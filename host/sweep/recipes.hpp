// What a variant means: its flags, its pipeline file, and the key of its result.
#pragma once

#include "host/job/job.hpp"
#include "host/sweep/experiment.hpp"

namespace wavesmith::host::sweep {

/// Only check_plugins() loads a plugin, so that none can bring down the process that leads a sweep.
class Recipes {
public:
  /// Refuses an unknown target, pipeline, pass, index or scalar. `experiment` must outlive it.
  /// Plugins that are gone are taken from the copies in the sweeps' folders `merged`.
  Recipes(const Experiment& experiment, std::vector<std::filesystem::path> merged);

  /// Copies the plugins that are not shipped into a sweep's folder.
  void keep_plugins(const std::filesystem::path& folder);
  /// Whether some plugin is nowhere to be found, so that no key can be worked out.
  bool lacks_plugins();

  /// Refuses a plugin that cannot be used, and an option that it does not take.
  void check_plugins();

  /// As for `run`. What concerns a pass that this variant does not run is left out.
  Flags flags(const Variant& variant);
  /// Covers all that a result depends on, and no path.
  std::string key(const Variant& variant);
  /// The same without what a release brings, so that a later one can find the result. It is stored:
  /// what it hashes, and how, must never change.
  std::string question(const Variant& variant);
  /// The fingerprint of this build of wavesmith.
  const std::string& program();
  /// Gives the variant's code under --pipeline, from a sweep's winners/ wherever that is.
  std::string pipeline_file(const Variant& variant);
  /// The kernel and the variant's target, read but not compiled.
  core::Session& session(const Variant& variant) { return setup(variant).job.session(); }

  /// Refuses if a file has changed since a key took it in.
  void check_unchanged() const;
  std::vector<std::filesystem::path> inputs() const;

private:
  /// One pipeline on one target.
  struct Setup {
    explicit Setup(Flags given) : flags(std::move(given)), job(flags, Job::Input::Source) {}
    /// The pipeline's steps, then the target's emitter and runner, then `runner`.
    std::vector<core::Step> plugins(const std::optional<core::Setting>& runner);

    Flags flags;
    Job job;
    std::filesystem::path kept_place;
    std::vector<std::string> lasting_names; ///< of its files: a shipped one's name, or else a hash
  };
  struct Seen {
    std::string fingerprint;
    std::filesystem::file_time_type written;
  };

  Setup& setup(const Variant& variant);
  std::vector<core::Step> running(const Variant& variant);
  std::vector<const Choice*> all_choices() const;
  std::vector<std::filesystem::path> foreign_files(Setup& setup) const;
  void check_passes();
  void check_problems();
  const std::string& fingerprint_of(const std::filesystem::path& file);

  const Experiment& experiment_;
  std::vector<std::filesystem::path> merged_;
  std::map<std::pair<std::string, std::string>, Setup> setups_;
  std::map<std::filesystem::path, Seen> seen_;
};

/// The `run` command for these flags, which works from any folder.
std::string run_command_line(const Flags& flags);

} // namespace wavesmith::host::sweep
