// The commands. Each returns its exit status, or throws.
#pragma once

#include "host/flags/flags.hpp"

namespace wavesmith::host {

int compile_command(const Flags& flags);
int run_command(const Flags& flags);
int opt_command(const Flags& flags);
int plugins_command(const Flags& flags);
int sweep_command(const Flags& flags);
int new_pass_command(const Flags& flags);

using Command = int (*)(const Flags&);

/// Runs a command, turns whatever it throws into a message and a status, and exits with that.
[[noreturn]] void run_to_the_end(Command command, const Flags& flags);
int report_usage_error(const std::string& message, bool json);

} // namespace wavesmith::host
