// What a variant means: its flags, and the key of its result.
#pragma once

#include "host/sweep/experiment.hpp"
#include "host/sweep/setup.hpp"

namespace wavesmith::host::sweep {

class Recipes {
public:
  /// By target and pipeline.
  using Setups = std::map<std::pair<std::string, std::string>, Setup>;

  /// `experiment` must outlive it, but need not have its sizes yet. Plugins that are gone are taken
  /// from the copies in the sweeps' folders `merged`.
  Recipes(const Experiment& experiment, std::vector<std::filesystem::path> merged);

  Setups& setups() { return setups_; }
  Setup& setup(const Variant& variant);
  core::Session& session(const Variant& variant) { return setup(variant).job.session(); }
  /// The kernel's formula is the same in all of them.
  core::Session& any_session() { return setups_.begin()->second.job.session(); }

  /// Copies the plugins that are not shipped into a sweep's folder, so that it stands by itself.
  void keep_plugins(const std::filesystem::path& folder);
  /// Whether some plugin is nowhere to be found, so that no key can be worked out.
  bool lacks_plugins();

  /// The plugins that the variant does not skip.
  std::vector<core::Step> running(const Variant& variant);
  /// As for `run`. What concerns a pass that this variant does not run is left out.
  Flags flags(const Variant& variant);
  /// Such as "MI325X". Empty for the one that its target file describes itself.
  std::string product(const Variant& variant);
  /// Covers all that a result depends on, and no path.
  std::string key(const Variant& variant);
  /// The same without what a release brings, so that a later one can find the result. It is stored:
  /// what it hashes, and how, must never change. The product follows the hash.
  std::string question(const Variant& variant);
  /// The fingerprint of this build of wavesmith.
  const std::string& program();

  /// Refuses if a file has changed since a key took it in.
  void check_unchanged() const;
  std::vector<std::filesystem::path> inputs() const;

private:
  struct Seen {
    std::string fingerprint;
    std::filesystem::file_time_type written;
  };

  const std::string& fingerprint_of(const std::filesystem::path& file);

  const Experiment& experiment_;
  std::vector<std::filesystem::path> merged_;
  Setups setups_;
  std::map<std::filesystem::path, Seen> seen_;
};

} // namespace wavesmith::host::sweep
