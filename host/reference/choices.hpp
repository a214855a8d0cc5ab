// Operations whose result jumps. Where an operand's error spans a jump, either side is right.
#pragma once

#include "host/reference/bounds.hpp"

namespace wavesmith::host {

/// A comparison, `and`, `or` or `not`.
void decide(formula::Kind kind, Chunk& a, const Chunk& b);

/// `floor`, `round` or a cast.
/// Only a stochastic cast looks at `state`.
void round_off(const Operation& operation, Chunk& a, const Chunk& state);
/// Mixes one more number into the state of a stochastic cast.
void stir(Chunk& state, const Chunk& next);

/// Replaces the condition by what it chooses.
void choose(Chunk& condition, const Chunk& a, const Chunk& b);

} // namespace wavesmith::host
