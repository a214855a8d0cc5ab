// NAME.h: a launcher for C and C++ programs. docs/applications.md describes it.
#pragma once

#include <wavesmith/graph.hpp>

namespace amdgpu {

/// `launches` are those that the emitter returns, and `code` is the linked code object.
std::string write_header(wavesmith::Graph graph, const std::vector<wavesmith::Value>& launches,
                         std::string_view code);

} // namespace amdgpu
