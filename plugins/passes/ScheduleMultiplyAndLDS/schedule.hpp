// One order for a region with matrix instructions, in which all other work hides between them.
#pragma once

#include "costs.hpp"

namespace wavesmith::scheduling {

/// The pass's options, in cycles.
struct Distances {
  int64_t lookahead;
  int64_t read;
  int64_t load;
  int64_t direct;
};

std::vector<Op> schedule(const Region& region, Costs& costs, const Distances& distances);

} // namespace wavesmith::scheduling
