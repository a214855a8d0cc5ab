// The target's formulas over `lane` and `element`, as tables. A table's entries are places in a
// wave's registers: element * strip_size + lane.
#pragma once

#include <wavesmith/target.hpp>

namespace wavesmith::interpreter {

/// The roles of a product, in the order of MatrixInstruction::roles.
enum Role : size_t { accumulator, a_operand, b_operand, a_scale, b_scale, role_count };

/// d[m][n] += a[m][k] * b[k][n]. For each role, row by row: where its entries lie, counting from
/// the operand's place in its tile.
struct MatrixLayout {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  std::array<std::vector<int64_t>, role_count> offsets;
  int64_t block = 1; ///< the values of k that share a scale
};

MatrixLayout matrix_layout(Graph graph, const MatrixInstruction& instruction);
/// One wave's share. An operand in LDS is gathered row by row.
MatrixLayout group_layout(Graph graph, const MatrixInstruction& instruction, int64_t columns,
                          bool is_a_shared);

/// For each place that an exchanging read fetches, the place that receives it.
using Exchange = std::vector<int64_t>;

Exchange exchange_of(Graph graph, const ExchangingRead& read);

} // namespace wavesmith::interpreter
