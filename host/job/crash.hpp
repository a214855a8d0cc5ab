// Lays a crash or a hang at the door of the plugin that was running.
#pragma once

namespace wavesmith::host {

/// Gets a message that names the plugin, and must end the process. It runs in a signal handler,
/// perhaps over a broken heap, so it may not allocate.
using LastWords = void (*)(const char* message, bool is_late);

/// From now on, a plugin that crashes, ends the process or overruns a TimeLimit leads to these.
void catch_plugin_deaths(LastWords last_words);

/// From now on, it is no plugin's doing if the process exits.
void allow_exit();

/// Whether it was a TimeLimit's bound on memory that led to the last words.
bool ran_out_of_memory();

/// While it lives, plugins have this many seconds. With 0, or if no one catches deaths, it is idle.
class TimeLimit {
public:
  /// Runners need memory in step with their tensors, and other plugins never need much.
  enum class Memory { Free, Bounded };

  explicit TimeLimit(double seconds, Memory memory = Memory::Free);
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit();
};

} // namespace wavesmith::host
