// Target files, as docs/targets.md describes them.
#pragma once

#include "core/pipeline/setting.hpp"

#include <wavesmith/graph.hpp>

namespace wavesmith::core {

/// Refuses a target that lacks a key or holds a wrong value. `graph` only parses its layouts.
void check_target(const Setting& target, Graph graph);

} // namespace wavesmith::core
