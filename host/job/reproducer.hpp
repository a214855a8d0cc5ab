// What the author of a plugin needs in order to see its fault again.
#pragma once

#include "core/pipeline/session.hpp"
#include "host/flags/flags.hpp"

namespace wavesmith::host {

struct Reproducer {
  std::string file; ///< what the plugin was given
  std::string command;
};

/// Saves the session's graph in the temporary folder, as the input of `step`.
Reproducer save_reproducer(core::Session& session, const core::Step& step, const Flags& flags);

} // namespace wavesmith::host
