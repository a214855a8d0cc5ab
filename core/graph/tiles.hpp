// What a tile runs over and which of that an operation fixes. The SDK can tell both too, but the
// verifier and the effects ask for every operation, so these read the store directly.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith::core {

/// The `axes` of a MacroTile, and the `dims` of anything else.
const std::vector<Coord>& extent_of(Store& store, ws_coord storage);

/// Of a dimension. Fails unless it is a constant.
inline int64_t static_size(Store& store, Coord dimension) {
  const ws_value_node* size = store.values.find(store.attribute(dimension.raw(), "size").raw());
  return size != nullptr && size->kind == WS_VALUE_INTEGER ? size->scalar.integer
                                                           : dimension.static_size();
}

/// How many a WaveTile has in each lane. Fails if that is none, or absurd.
int64_t checked_elements(Coord tile);

/// An operation's `at`.
class BoundDims {
public:
  BoundDims(Store& store, ws_op op);

  bool has(ws_coord dimension) const { return find(dimension).id != 0; }
  /// Empty if the dimension is not bound.
  ws_expr operator[](ws_coord dimension) const {
    const ws_value value = find(dimension);
    return value.id == 0 ? ws_expr{} : store_.expr_in(value);
  }
  /// As expressions spell them. Equal names are one pointer.
  std::span<const char* const> names() const {
    return table_ == nullptr ? std::span<const char* const>()
                             : std::span(table_->keys, table_->count);
  }

private:
  ws_value find(ws_coord dimension) const {
    const auto found = std::ranges::find(names(), store_.coordinates[dimension].spelling);
    return found == names().end() ? ws_value{} : table_->items[found - names().begin()];
  }

  Store& store_;
  const ws_value_node* table_ = nullptr;
};

} // namespace wavesmith::core
