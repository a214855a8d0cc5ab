// NAME.h: a launcher for C and C++ programs. docs/applications.md describes it.
#pragma once

#include <wavesmith/graph.hpp>

namespace launcher {

/// The library through which a header launches.
struct Runtime {
  std::string_view name;
  std::string_view text;   ///< of the header, with its @PLACEHOLDERS@
  int64_t most_threads;    ///< along each axis of a grid
  int64_t most_workgroups; ///< along the second and third
};

/// `launches` are those that the emitter returns, and `code` is what the runtime loads.
std::string write_header(wavesmith::Graph graph, const Runtime& runtime,
                         const std::vector<wavesmith::Value>& launches, std::string_view code);

} // namespace launcher
