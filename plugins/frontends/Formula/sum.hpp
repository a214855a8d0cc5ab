// Sees any sum as a matrix product, by sharing its factors between two operands.
#pragma once

#include "evaluator.hpp"

#include <array>

namespace wavesmith::frontend {

struct SumOperand {
  Nodes factors; ///< their product; with none, it is all ones
  /// Whether they have an output index that the other operand lacks, to serve as rows or columns.
  bool has_own_index = false;
};

/// `indices` are the output's. The operand with the first factor comes first. Unless
/// `may_combine`, there are at most two factors, and each operand gets at most one.
std::array<SumOperand, 2> share_factors(const Nodes& factors,
                                        const std::vector<std::string>& indices, bool may_combine);

/// The indices of all the nodes, in order of appearance.
std::vector<std::string> indices_of(const Nodes& nodes);

bool is_same(const formula::Node& a, const formula::Node& b);

} // namespace wavesmith::frontend
