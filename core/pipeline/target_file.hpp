// Target files, as docs/targets.md describes them.
#pragma once

#include "core/pipeline/setting.hpp"

#include <wavesmith/graph.hpp>

namespace wavesmith::core {

/// Refuses a target that lacks a key or holds a wrong value. `graph` only parses its layouts.
void check_target(const Setting& target, Graph graph);

/// Puts the figures of one of a target's `products` in place of its own.
void choose_product(Setting& target, const std::string& product);

} // namespace wavesmith::core
