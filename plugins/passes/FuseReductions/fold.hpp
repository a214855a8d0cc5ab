// Makes several indices into one side of a matrix product, or into its depth.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::fusion {

/// Folds wherever the last of the indices may be too short to fill tiles by itself.
void fold_axes(Op kernel);

/// Returns the axis that takes their place, along which the last changes fastest.
Coord fold(Op kernel, const std::vector<Coord>& axes);

} // namespace wavesmith::fusion
