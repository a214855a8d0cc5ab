// Which slots of storage each operation reads and writes, and the dependences that follow.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith::core {

/// The coordinates that `op` itself is connected to or mentions, each once.
const std::vector<ws_coord>& mentions(Store& store, ws_op op);

const std::vector<ws_effect>& effects(Store& store, ws_op op);

/// Only the direct ones: from the last writer of a slot, and from its readers since.
const std::vector<ws_dependence>& dependences(Store& store, ws_region region);

} // namespace wavesmith::core
