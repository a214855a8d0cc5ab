// Sparing the tensors that only a vanishing product needs, so that callers may pass null.
#pragma once

#include <wavesmith/graph.hpp>

#include <set>

namespace wavesmith::folding {

/// Gives a `read_if` to each tensor that only `dead` operations use.
void record_unread_tensors(const std::set<Op>& dead, Expr scalar);

/// The load's tensor counts as empty while the scalar is zero.
void mask_load(Op load, Expr scalar);

/// Masks the loads that reach the scalar's products only through the workspace.
void spare_earlier_kernels(Expr scalar);

} // namespace wavesmith::folding
