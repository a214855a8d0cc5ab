// The verifier's checks on single nodes. Each fails with the cause; its caller adds the place.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith {
struct MatrixInstruction;
} // namespace wavesmith

namespace wavesmith::core {

/// Two tiles of a Multiply, which hold the same elements along an axis only if `at` makes `gap`
/// zero.
struct Mismatch {
  Expr gap;
  Coord axis;
  std::array<std::pair<Coord, Expr>, 2> entries;
};

/// The copies of an unrolled Multiply differ only in the values of `at`. So one run of the verifier
/// checks the rest once, and keeps what is left to check.
using CheckedMultiplies = std::map<std::vector<uint64_t>, std::vector<Mismatch>>;

void check_attributes(Store& store, const Attributes& attributes,
                      std::span<const AttributeRule> rules);
void check_coordinate(Coord coordinate);
void check_operation(Op op, CheckedMultiplies& multiplies);
/// Of two tiles that meet element by element.
void check_same_layout(Op op, Coord first, Coord second);
/// All that does not depend on `at`.
std::vector<Mismatch> check_matrix_layouts(Op op, const MatrixInstruction& instruction);
void check_closed(Op op, const Mismatch& mismatch);

} // namespace wavesmith::core
