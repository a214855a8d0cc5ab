// Failures, as exceptions. They never cross the ABI: plugin.hpp turns them into a context's error.
#pragma once

#include <wavesmith/c/api.h>

#include <fmt/core.h>
#if FMT_VERSION >= 110000 // which moved fmt::join there
#include <fmt/ranges.h>
#endif

#include <execinfo.h>

#include <array>
#include <span>
#include <stdexcept>
#include <string>

namespace wavesmith {

class Error : public std::runtime_error {
public:
  Error(ws_failure failure, const std::string& message)
      : std::runtime_error(message), failure_(failure),
        depth_(failure == WS_FAILED ? backtrace(frames_.data(), most_frames) : 0) {}
  ws_failure failure() const { return failure_; }
  /// The calls that led to a fault. A refusal has none.
  std::span<void* const> frames() const { return {frames_.data(), static_cast<size_t>(depth_)}; }

private:
  static constexpr int most_frames = 24;

  ws_failure failure_;
  std::array<void*, most_frames> frames_{};
  int depth_;
};

/// The user asked for something wrong or unsupported. Say what, where, and what to do instead.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(WS_REFUSED, fmt::format(format, std::forward<Args>(args)...));
}

/// The graph is not what it should be, so some plugin is at fault.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(WS_FAILED, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace wavesmith
