// Replies through the harness's C interface, which no exception may cross.
#pragma once

#include "core/pipeline/backtrace.hpp"
#include "sdk/testing/harness.h"

#include <wavesmith/error.hpp>

#include <vector>

namespace wavesmith::harness {

inline ws_test_reply number(int64_t value) { return {.number = {.integer = value}}; }

inline ws_test_reply texts(std::vector<std::string> items) {
  thread_local std::vector<std::string> kept;
  thread_local std::vector<ws_test_text> lent;
  kept = std::move(items);
  lent.clear();
  for (const std::string& item : kept)
    lent.push_back({item.data(), item.size()});
  return {.texts = lent.data(), .text_count = lent.size()};
}

inline ws_test_reply text(const std::string& item) { return texts({item}); }

/// What `action` replies, if anything, or else the failure that it throws.
template <class Action> ws_test_reply guarded(const Action& action) {
  const auto failed = [](ws_failure failure, const char* message) {
    ws_test_reply reply = text(core::with_source_lines(message));
    reply.failure = failure;
    return reply;
  };
  try {
    if constexpr (std::is_void_v<decltype(action())>)
      return action(), ws_test_reply{};
    else
      return action();
  } catch (const Error& error) {
    return failed(error.failure(), error.what());
  } catch (const std::exception& error) {
    return failed(WS_FAILED, error.what());
  }
}

} // namespace wavesmith::harness
