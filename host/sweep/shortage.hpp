// Tells a failure of the machine from a failure of a variant.
#pragma once

#include <string>

namespace wavesmith::host::sweep {

/// Whether this errno says that memory, disk space or descriptors ran out. A signal handler may
/// ask.
bool is_shortage(int error_number);
/// Whether a message says so, or that threads did. Only text crosses the plugins' ABI.
bool tells_of_shortage(std::string_view message);

/// This process's `ulimit`s. A failure that names no cause holds only under the same ones.
std::string resource_limits();

} // namespace wavesmith::host::sweep
