// What runs how far ahead in a pipelined loop, and how many copies of its storage that takes.
#pragma once

#include <wavesmith/graph.hpp>

#include <map>

namespace wavesmith::prefetch {

struct Schedule {
  std::vector<Op> order;       ///< of the loop's body in the steady state
  std::map<Op, int64_t> stage; ///< an operation of stage s runs s steps after stage 0
  int64_t last_stage = 0;
  std::vector<std::pair<Coord, int64_t>> copies; ///< of storage that needs more than one
  std::string obstacle;                          ///< why the loop cannot be pipelined, if so
};

/// Takes the stages that the operations carry, or else puts the global loads ahead.
Schedule plan(Graph graph, Op loop);

} // namespace wavesmith::prefetch
