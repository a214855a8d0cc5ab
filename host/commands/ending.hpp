// The end of the process. Plugins' destructors run then, and may still crash or hang, so a
// command's results are printed only after them.
#pragma once

#include "host/flags/flags.hpp"

namespace wavesmith::host {

/// Call it before any plugin is loaded.
void begin_command();
/// Unloads the plugins, prints the results and exits.
[[noreturn]] void end_command(int status, const Flags& flags);

} // namespace wavesmith::host
