#include "host/io/standard_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace wavesmith::host {
namespace {

int real_output = STDOUT_FILENO;
/// Never freed, since it is written after all destructors have run.
std::string* held = nullptr;

} // namespace

void hold_results() {
  held = new std::string;
  // The next file to be opened must not take the place of a closed stream. Writes still fail.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  real_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  // What a plugin prints just before it crashes is what its author most wants to see.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

const std::string& held_results() { return *held; }

void add_result(std::string_view text) {
  if (held != nullptr)
    held->append(text);
  else
    fmt::print("{}", text);
}

bool write_standard_output(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(real_output, text.data(), text.size());
    if (count < 0 && errno != EINTR)
      return false;
    text.remove_prefix(count < 0 ? 0 : count);
  }
  return true;
}

RealStandardOutput::RealStandardOutput() {
  if (held != nullptr)
    dup2(real_output, STDOUT_FILENO);
}

RealStandardOutput::~RealStandardOutput() {
  if (held != nullptr)
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

} // namespace wavesmith::host
