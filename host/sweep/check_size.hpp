// The size at which a sweep checks a variant.
#pragma once

#include "host/check/trial.hpp"

namespace wavesmith::host::sweep {

/// The least sizes that give each of the graph's kernels two whole tiles and a partial one along
/// every index, and three turns of every loop along a sum. They are as well aligned as those of
/// `timed`, so that the code that is checked is the code that is timed. As --size takes them.
std::string check_size(const Program& program, const Problem& timed);

} // namespace wavesmith::host::sweep
