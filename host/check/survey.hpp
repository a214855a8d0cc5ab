// What a kernel's grids, loops and arguments tell of the way that it divides each index.
#pragma once

#include "host/check/trial.hpp"

#include <set>

namespace wavesmith::host {

/// All count values of the index, and are 0 where nothing shows them.
struct Division {
  int64_t tile = 0;         ///< after so many, a grid gains workgroups; the largest of any launch
  int64_t full_grid = 0;    ///< past this, no grid gains any
  int64_t depth = 0;        ///< the least that turns each of the graph's loops along it three times
  int64_t least_depth = 0;  ///< the least that does so for any one of them
  int64_t least_step = 0;   ///< of the constants that the size is divided by
  int64_t whole_step = 0;   ///< the largest of them
  bool keeps_up = false;    ///< whether some grid or loop grows with it without end
  bool can_be_zero = false; ///< whether the kernel shows any sign of expecting that
};

struct Survey {
  std::vector<Division> indices; ///< in the signature's order
  int64_t least_workgroups = 1;  ///< of the largest launch, at the least sizes
  bool has_graph = false;        ///< if not, it knows nothing of loops
};

/// Reads the graph where there is one, and the launches.
Survey survey(const Program& program, const formula::Signature& signature);

/// The names of the parameters that reach the kernel.
std::set<std::string> parameters_of(const Program& program);

} // namespace wavesmith::host
