// A sweep's results in the terminal.
#pragma once

#include "host/sweep/results.hpp"

namespace wavesmith::host::sweep {

/// For each case: its leaders, its baseline, and the first variants that are not right.
void print_tables(const Results& results);

} // namespace wavesmith::host::sweep
