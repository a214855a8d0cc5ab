// Lays a crash at the door of the plugin that was running.
#pragma once

namespace wavesmith::host {

/// From now on, a plugin that crashes or ends the process gives its name and exit status 3.
void report_plugin_crashes(bool json);

} // namespace wavesmith::host
