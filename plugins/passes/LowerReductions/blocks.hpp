// What ReduceBlocks needs beyond a Reduce: to find where a block's elements lie, and to keep the
// values that follow from it once for each block, rather than for each element.
#pragma once

#include <wavesmith/draft/dataflow.hpp>

namespace wavesmith::reducing {

/// The bits of a lane's and of a wave's number in which the holders of one result's terms differ.
struct Holders {
  int64_t lanes;
  int64_t waves;
};

/// Takes from its result the dims that stay within a block, and adds what combines along those that
/// only start so. What is left to do is a Reduce over these holders.
Holders prepare_blocks(Op reduce);

/// Takes from what is computed from the `narrow` tiles the dims that it does not vary along.
void narrow_dependents(Op kernel, std::set<Coord> narrow);

} // namespace wavesmith::reducing
