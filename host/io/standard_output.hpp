// Keeps a command's results apart from whatever plugins print.
#pragma once

#include <fmt/format.h>

#include <string>

namespace wavesmith::host {

/// From now on, all that is written to descriptor 1 goes to standard error, and results wait.
void hold_results();
/// What has been printed since then. Whoever ends the process must write it.
const std::string& held_results();

void add_result(std::string_view text);
/// How a command prints to standard output.
template <class... Args> void print_result(fmt::format_string<Args...> format, Args&&... args) {
  add_result(fmt::format(format, std::forward<Args>(args)...));
}

/// Writes to the real standard output, or sets errno. A signal handler may call it.
bool write_standard_output(std::string_view text);

/// While it lives, descriptor 1 and so /dev/stdout are the real standard output again. A signal
/// handler may make one.
class RealStandardOutput {
public:
  RealStandardOutput();
  RealStandardOutput(const RealStandardOutput&) = delete;
  RealStandardOutput& operator=(const RealStandardOutput&) = delete;
  ~RealStandardOutput();
};

} // namespace wavesmith::host
