// What the C++ wrappers share: a C handle together with its context, and checked calls.
#pragma once

#include <wavesmith/error.hpp>

#include <compare>
#include <type_traits>
#include <vector>

namespace wavesmith {

namespace detail {

[[noreturn]] [[gnu::noinline]] inline void throw_error(ws_context* context) {
  const std::string message = context->error;
  context->error = nullptr;
  throw Error(context->failure, message);
}

[[noreturn]] [[gnu::noinline]] inline void throw_empty() { fail("an empty handle was used"); }

/// Calls one host function, and throws if it fails.
template <auto Function, class... Args> auto call(ws_context* context, Args... args) {
  if (context == nullptr)
    throw_empty();
  if constexpr (std::is_void_v<decltype((context->api->*Function)(context, args...))>) {
    (context->api->*Function)(context, args...);
    if (context->error != nullptr)
      throw_error(context);
  } else {
    const auto result = (context->api->*Function)(context, args...);
    if (context->error != nullptr)
      throw_error(context);
    return result;
  }
}

/// `text == wanted`, which for most pairs ends at the first letter and never measures `text`.
inline bool spells(const char* text, std::string_view wanted) {
  for (size_t i = 0; i < wanted.size(); ++i)
    if (text[i] != wanted[i] || text[i] == '\0')
      return false;
  return text[wanted.size()] == '\0';
}

/// Of a key or a kind that the host gave, which ends in a zero byte.
inline const char* c_string(std::string_view name) {
  return name.data(); // NOLINT(bugprone-suspicious-stringview-data-usage)
}

/// Copies a list that the host lent.
template <class Wrapper, class List> std::vector<Wrapper> wrap(ws_context* context, List list) {
  std::vector<Wrapper> result;
  result.reserve(list.count);
  for (size_t i = 0; i < list.count; ++i)
    result.emplace_back(context, list.items[i]);
  return result;
}

template <class Wrapper> auto unwrap(const std::vector<Wrapper>& list) {
  std::vector<decltype(list[0].raw())> result;
  result.reserve(list.size());
  for (const Wrapper& item : list)
    result.push_back(item.raw());
  return result;
}

} // namespace detail

/// Cheap to copy, false when empty, and usable as a key. Keys sort by age, which differs between
/// a graph and its text: do not let that order decide what a pass builds.
template <class Raw> class Handle {
public:
  Handle() = default;
  Handle(ws_context* context, Raw raw) : context_(context), raw_(raw) {}

  explicit operator bool() const { return raw_.id != 0; }
  bool operator==(const Handle& other) const { return raw_.id == other.raw_.id; }
  auto operator<=>(const Handle& other) const { return raw_.id <=> other.raw_.id; }
  Raw raw() const { return raw_; }
  ws_context* context() const { return context_; }

protected:
  template <auto Function, class... Args> auto call(Args... args) const {
    return detail::call<Function>(context_, raw_, args...);
  }

private:
  ws_context* context_ = nullptr;
  Raw raw_{};
};

struct HandleHash {
  template <class Raw> size_t operator()(const Handle<Raw>& handle) const {
    return handle.raw().id;
  }
};

} // namespace wavesmith
