// What can share a kernel with a matrix product.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// The operands of a contraction, first the one that has `axis`.
std::array<Coord, 2> operands_along(Op contraction, Coord axis);

/// What must come from an earlier kernel if these reductions are to share the loop of `leader`, a
/// contraction among them. Empty if nothing must.
Tiles obstacle_to_products(const Values& values, const Ops& reductions, Op leader);

/// Some products, and all that is done with their results.
struct Epilogue {
  Ops products;
  Ops reduces;
  Ops stores;
};

/// Nothing unless the product's results are reduced, and need never leave their registers for that.
std::optional<Epilogue> reducing_epilogue(const Values& values, const Ops& outputs, Op contraction);

/// Whether the matrix unit takes the operands by their types alone.
bool has_sure_instruction(Op contraction);

/// Those that ChooseTiling may come to choose, for a kernel that reduces or packs its results. That
/// takes the vector unit only if it must.
std::vector<MatrixInstruction> possible_instructions(Op contraction);

} // namespace wavesmith::fusion
