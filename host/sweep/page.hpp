// report.html: a sweep's results as one page that needs no other file.
#pragma once

#include "host/sweep/results.hpp"

#include <iosfwd>

namespace wavesmith::host::sweep {

/// Fills in configs/report/page.html, which names its parts as {{file}} and its data as {{data}}.
void write_page(const Results& results, std::ostream& stream);

} // namespace wavesmith::host::sweep
