// The verifier's checks on single nodes. Each fails with the cause; its caller adds the place.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith {
struct MatrixInstruction;
} // namespace wavesmith

namespace wavesmith::core {

void check_attributes(Store& store, const Attributes& attributes,
                      std::span<const AttributeRule> rules);
void check_coordinate(Coord coordinate);
void check_operation(Op op);
/// Of two tiles that meet element by element.
void check_same_layout(Op op, Coord first, Coord second);
void check_matrix_layouts(Op op, const MatrixInstruction& instruction);

} // namespace wavesmith::core
