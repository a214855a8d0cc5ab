#include "core/graph/tiles.hpp"

#include "core/limits.hpp"

namespace wavesmith::core {

const std::vector<Coord>& extent_of(Store& store, ws_coord storage) {
  CoordData& data = store.coordinates[storage];
  if (data.extent_at != data.changed_at) {
    data.extent = coordinates_of(store.attribute(storage, data.is("MacroTile") ? "axes" : "dims"));
    data.extent_at = data.changed_at;
  }
  return data.extent;
}

int64_t checked_elements(Coord tile) {
  int64_t count = 1;
  Store& store = store_of(tile.context());
  for (const Coord dim : extent_of(store, tile.raw())) {
    const int64_t size = static_size(store, dim);
    if (size < 1 || size > limits::slots / count)
      fail("a WaveTile holds from 1 to {} elements in each lane", limits::slots);
    count *= size;
  }
  return count;
}

BoundDims::BoundDims(Store& store, ws_op op) : store_(store) {
  if (const Value at = store.attribute(op, "at")) {
    table_ = &store.values[at.raw()];
    if (table_->kind != WS_VALUE_TABLE)
      fail("expected a table");
  }
}

} // namespace wavesmith::core
