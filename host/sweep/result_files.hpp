// The files that a sweep leaves.
#pragma once

#include "host/sweep/results.hpp"

namespace wavesmith::host::sweep {

/// results.csv, results.jsonl, report.html and the winners, all or none. Returns their paths,
/// and those of the copies that it keeps of another release's.
std::vector<std::string> write_results(const Results& results, const std::filesystem::path& folder,
                                       const std::vector<std::filesystem::path>& inputs);

} // namespace wavesmith::host::sweep
