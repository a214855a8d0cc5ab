// What must hold whatever the input was.
#pragma once

#include "core/abi/context.hpp"

namespace wavesmith::fuzz {

inline void require(bool holds, std::string_view what, std::string_view detail = "") {
  if (!holds)
    throw std::logic_error(fmt::format("{}\n{}", what, detail));
}

/// The ABI turns every exception into an error, so those of the standard library show only so.
/// A message may start with a name from the `input`, which the fuzzer learns to spell like them.
inline void require_own_message(std::string_view message, std::string_view input = "") {
  for (const char* start : {"std::", "vector::", "map::", "unordered_map::", "array::",
                            "basic_string", "cannot create std::", "bad optional"})
    require(!message.starts_with(start) || input.find(start) != std::string_view::npos,
            "the standard library wrote this message", message);
}

/// Whether `action` took its input. If not, it must have blamed the input, and not a plugin.
template <class Action> bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    require(error.failure() == WS_REFUSED, "bad input was no refusal", error.what());
    return false;
  }
}

/// The same for what a plugin does, which may be blamed.
template <class Action> bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    require_own_message(error.what());
    return false;
  }
}

/// A name's last letter picks its type. A result whose name starts in lower case is a temporary,
/// and a single small letter is an index.
Fields types_for(std::string_view text);

/// Gives the graph gfx942's data.
void set_target(const core::Context& context);

/// Whether the graph verifies. If so, its text must give a graph that does too, and has that text.
bool check_graph(const core::Context& context);

} // namespace wavesmith::fuzz
