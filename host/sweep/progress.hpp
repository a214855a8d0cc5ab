// A progress bar, if standard error is a terminal.
#pragma once

#include <fmt/format.h>

#include <unistd.h>

#include <chrono>

namespace wavesmith::host::sweep {

class Progress {
public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_)
      std::fputs("\r\x1b[K", stderr);
  }

  /// `worked` of the `done` were not found ready, and set the pace.
  void show(std::string_view activity, size_t done, size_t total, size_t worked) const {
    constexpr size_t width = 30;
    if (!is_shown_ || total == 0)
      return;
    done = std::min(done, total);
    const auto elapsed = std::chrono::steady_clock::now() - start_;
    const auto left = std::chrono::ceil<std::chrono::seconds>(
                          elapsed / std::max<size_t>(worked, 1) * (total - done))
                          .count();
    fmt::print(
        stderr, "\r[{:<{}}] {}/{} {}{}\x1b[K", std::string(done * width / total, '#'), width, done,
        total, activity,
        worked == 0 || left == 0 ? "" : fmt::format(", about {}:{:02} left", left / 60, left % 60));
  }

private:
  bool is_shown_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

} // namespace wavesmith::host::sweep
