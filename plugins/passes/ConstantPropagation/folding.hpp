// What follows from a scalar being zero. An empty `scalar` assumes nothing.
#pragma once

#include <wavesmith/graph.hpp>

#include <set>

namespace wavesmith::folding {

/// The `s` of `scale(s, x)` or of `select(s == 0, 0, x)`. Empty for any other expression.
Expr guard_of(Expr product);

/// The outermost products of a tile with `scalar` in an Assign; with none, those of every scalar.
std::vector<Expr> products_in(Op assign, Expr scalar);

/// The operations whose results reach no memory and no branch.
std::set<Op> dead_operations(Op scope, Expr scalar);

/// Folds the products away, and puts the constants that registers hold into what reads them.
void carry_constants(const Region& region, Expr scalar);

} // namespace wavesmith::folding
