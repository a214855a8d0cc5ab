// The formula's arithmetic on integers: i32 for values, and i64 for indices.
#pragma once

#include "host/reference/bounds.hpp"

namespace wavesmith::host {

using Integers = std::array<int64_t, Chunk::capacity>;

/// Replaces `a` by the result. An operation with a single operand ignores `b`.
void apply_to_i64(formula::Kind kind, int64_t count, Integers& a, const Integers& b);
/// These have errors if they come from a comparison or a cast of inexact floats.
void apply_to_i32(formula::Kind kind, Chunk& a, const Chunk& b);

/// As an i32, of whole numbers that i64 holds.
double wrapped_product(double a, double b);

} // namespace wavesmith::host
