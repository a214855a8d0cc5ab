// Staging for a tile that takes only a few bytes of each row in a step, as scales do.
//
// The buffer holds several steps of every row. In each step one share of the rows is loaded for
// that step and the next few, in the place of those that it has used up:
//
//   step      0  1  2  3  4  5
//   rows 0-1  [--------]  [---
//   rows 2-3     [--------]  [
#pragma once

#include <wavesmith/graph.hpp>

namespace wavesmith::staging {

/// For how many steps at once the load had best be fetched. 1 if it needs no ring.
int64_t ring_steps(Op load, Op loop);

void stage_in_ring(Op load, Op loop, int64_t steps);

} // namespace wavesmith::staging
