// A sweep's results as tables.
#pragma once

#include "host/sweep/results.hpp"

#include <iosfwd>

namespace wavesmith::host::sweep {

void write_csv(const Results& results, std::ostream& stream);
/// A JSON object for each row.
void write_lines(const Results& results, std::ostream& stream);

} // namespace wavesmith::host::sweep
