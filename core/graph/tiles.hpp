// What a tile runs over and which of that an operation fixes. The SDK can tell both too, but the
// verifier and the effects ask for every operation, so these read the store directly.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith::core {

/// The `axes` of a MacroTile, and the `dims` of anything else.
const std::vector<Coord>& extent_of(Store& store, ws_coord storage);

/// How many a WaveTile has in each lane. Fails if that is none, or absurd.
int64_t checked_elements(Coord tile);

/// An operation's `at`.
class BoundDims {
public:
  BoundDims(Store& store, ws_op op);

  /// Empty if the dimension is not bound.
  ws_expr operator[](ws_coord dimension) const;

private:
  Store& store_;
  const ws_value_node* table_ = nullptr;
};

} // namespace wavesmith::core
