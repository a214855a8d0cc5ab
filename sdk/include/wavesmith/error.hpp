// Failures, as exceptions. They never cross the ABI: plugin.hpp turns them into a context's error.
#pragma once

#include <wavesmith/c/api.h>

#include <fmt/core.h>
#if FMT_VERSION >= 110000 // which moved fmt::join there
#include <fmt/ranges.h>
#endif

#include <stdexcept>
#include <string>

namespace wavesmith {

class Error : public std::runtime_error {
public:
  Error(ws_failure failure, const std::string& message)
      : std::runtime_error(message), failure_(failure) {}
  ws_failure failure() const { return failure_; }

private:
  ws_failure failure_;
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
