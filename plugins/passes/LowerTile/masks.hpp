// Terms that a condition leaves out must be zero in the operands of a product.
#pragma once

#include "rows.hpp"

namespace wavesmith {

/// Whether a value that `user` could read is 0 wherever all the `zeros` are.
bool vanishes_with(Op user, Expr value, const std::vector<Coord>& zeros);

/// Has the loads of an operand give zeros where its conditions fail, and from `end` on along the
/// summed `axis`, so that nothing is computed for that. Returns whether it could.
bool mask_in_loads(Op product, Coord operand, Coord axis, Expr end, const TileRows& rows);

/// Removes what a loop's body computes in vain.
void purge_unused(Op loop);

/// The value in a type that the product's instruction takes. Once a tile is masked in place, only
/// its type tells later passes that it fits.
Expr as_operand_of(Op product, Expr value);

} // namespace wavesmith
