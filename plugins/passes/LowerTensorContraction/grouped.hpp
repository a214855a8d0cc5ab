// Products that groups of waves multiply together, on operands that copies put into LDS.
#pragma once

#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/draft/route.hpp>

namespace wavesmith::lowering {

/// An operand in LDS.
class SharedTile {
public:
  /// Replaces the load of `values` by copies of `count` positions along `side`, from `first` on.
  SharedTile(Op product, Expr values, Coord side, Expr first, int64_t count);

  /// Has a multiply take the part that starts at this line and this term.
  void feed(Op multiply, const std::string& role, Expr line, int64_t term) const;

private:
  Coord lds_;
  bool is_turned_;  ///< the rows of LDS run along the side, not along the sum
  int64_t pitch_;   ///< the elements in one of them
  int64_t stretch_; ///< the elements of one copy
};

/// A GroupMultiply for a contraction's `columns`, just before it and without operands.
Op add_group_multiply(Op product, Coord sum, int64_t columns);
/// Closes the batch that ends with this multiply, and waits for it.
void await_batch(Op last);

void lower_for_groups(Op kernel);

} // namespace wavesmith::lowering
