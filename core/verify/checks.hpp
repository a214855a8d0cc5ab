// The verifier's checks on single nodes. Each fails with the cause; its caller adds the place.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith::core {

void check_attributes(Store& store, const Attributes& attributes,
                      std::span<const AttributeRule> rules);
void check_coordinate(Coord coordinate);
void check_operation(Op op);

} // namespace wavesmith::core
