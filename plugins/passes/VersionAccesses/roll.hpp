// Keeps the fallback of a guard small.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::versions {

/// Turns a loop that would be unrolled, because its counter picks registers, into one that stays
/// rolled. Each step first copies what it needs of those registers, and is skipped by a wave that
/// would store nothing. Does nothing if the loop leaves results in them.
void keep_rolled(Op loop);

} // namespace wavesmith::versions
