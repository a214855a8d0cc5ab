// Decides which steps of a pipeline run, loads them, and checks them before any does.
#pragma once

#include "core/pipeline/session.hpp"

namespace wavesmith::core {

/// What a command's flags ask for, on top of the pipeline's files.
struct Request {
  std::vector<std::string> settings; ///< PASS.OPTION=VALUE
  std::vector<std::string> skips;
  std::optional<std::vector<std::string>> passes; ///< these, in place of the pipeline's
  std::string until;
  bool emit = false; ///< whether the steps end with an emitter
  /// Without an emitter, machine passes run only if `until` or one of these names one.
  std::vector<std::string> watched;
};

/// Loads a step's plugin, which must have one of the roles, and settles its options.
void prepare(Step& step, Loader& loader, std::initializer_list<ws_role> roles);

/// The runner that a setting names, prepared.
Step runner_named(const Setting& name, Loader& loader);
/// The target's own, if it names one.
std::optional<Step> target_runner(const Session& session, Loader& loader);

/// The steps that take the session's graph on from where it stands. `runners` are loaded steps
/// that the command uses besides; the request may set their options too.
std::vector<Step> plan(const Session& session, Pipeline pipeline, const Request& request,
                       Loader& loader, const std::vector<Step*>& runners = {});

/// Adds the providers that prepared steps need, to run on the session's graph.
void provide_for(std::vector<Step>& steps, const Session& session, const Pipeline& pipeline,
                 Loader& loader);

/// Gives each PASS.OPTION=VALUE to the steps that it names. One that names none is refused.
void apply_settings(const std::vector<std::string>& settings, const std::vector<Step*>& steps,
                    const Pipeline& pipeline);

} // namespace wavesmith::core
