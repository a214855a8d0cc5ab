// Reading a plugin's options, with a refusal for a value that makes no sense.
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith {

/// `name` may start with the plugin's, as in "MyPass.level", which the refusal then shows.
inline int64_t option_within(Graph graph, const std::string& name, int64_t least, int64_t most) {
  const int64_t value = graph.option(name.substr(name.find('.') + 1).c_str()).integer();
  if (value < least || value > most)
    refuse("{} = {} must lie between {} and {}", name, value, least, most);
  return value;
}

} // namespace wavesmith
