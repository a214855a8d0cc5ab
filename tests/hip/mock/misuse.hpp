// How any part of the mock ends a call with an error.
#pragma once

#include <fmt/format.h>
#include <hip/hip_runtime_api.h>

#include <string>

namespace hip_mock {

struct Misuse {
  hipError_t error;
  std::string why; ///< empty for an ordinary answer, such as "not ready"
};

template <class... Args>
void require(bool holds, hipError_t error, fmt::format_string<Args...> why, Args&&... args) {
  if (!holds)
    throw Misuse{error, fmt::format(why, std::forward<Args>(args)...)};
}

/// What a pointer parameter points to.
template <class Item> Item& given(Item* pointer) {
  require(pointer != nullptr, hipErrorInvalidValue, "a pointer is null");
  return *pointer;
}

} // namespace hip_mock
