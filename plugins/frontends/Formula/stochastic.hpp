// Stochastic rounding, in operations that every target computes to the same bits.
#pragma once

#include <wavesmith/expr.hpp>

namespace wavesmith::frontend {

/// MurmurHash3's finaliser, on an i32.
Expr stirred(Expr state);

/// The number of that type just above or below `x`, the nearer the likelier for a random `state`.
Expr either_neighbour(ws_type type, Expr x, Expr state);

} // namespace wavesmith::frontend
