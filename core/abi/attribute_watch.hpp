// Watches which attributes a foreign plugin asks for, to tell its author of a slip.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith::core {

/// These fail for a key that is one slip away from an attribute of the node's kind.
void watch_attribute(Store& store, ws_op op, std::string_view key);
void watch_attribute(Store& store, ws_coord coordinate, std::string_view key);

/// Such as "`width` of LoadTiled(...), which has none". Empty if there is nothing to say.
std::string describe_last_attribute(Store& store);

} // namespace wavesmith::core
