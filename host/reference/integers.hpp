// The formula's arithmetic on integers: in doubles for values, and in i64 for indices.
#pragma once

#include "host/reference/bounds.hpp"

namespace wavesmith::host {

using Integers = std::array<int64_t, Chunk::capacity>;

/// Replaces `a` by the result. An operation with a single operand ignores `b`.
void apply_to_i64(formula::Kind kind, int64_t count, Integers& a, const Integers& b);
/// These have errors if they come from a comparison or a cast of inexact floats.
void apply_to_integers(formula::Kind kind, ws_type type, Chunk& a, const Chunk& b);

/// Beyond this an i32 wraps, and an i64 is undecided, since a double no longer holds it.
constexpr double exact_limit(ws_type type) { return type == WS_I64 ? 0x1p53 - 1 : INT32_MAX; }

/// One of i32 wraps, and takes whole numbers that i64 holds.
double product_in(ws_type type, double a, double b);

} // namespace wavesmith::host
