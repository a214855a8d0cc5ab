// Everything behind one ws_context.
#pragma once

#include "core/abi/context.hpp"
#include "core/expr/pool.hpp"
#include "core/graph/control.hpp"
#include "core/graph/coordinates.hpp"

#include <map>

namespace wavesmith::core {

struct Store : ws_context {
  uint64_t revision = 0;
  ValuePool values;
  ExprPool exprs;
  CoordinateGraph coordinates{values, revision};
  ControlGraph control{values, revision};
  Exchange exchange;

  std::string file; ///< that the lines of parsed nodes refer to
  uint64_t verified_revision = 0;
  uint64_t verified_epoch = 0;
  /// Indices with a tile's layout put in, by expression and tile: unrolled copies share them.
  Cached<std::map<std::pair<uint64_t, uint64_t>, ws_expr>> laid_out;

  /// What the last call lent to its caller.
  struct {
    std::string error;
    std::string text;
    std::vector<ws_op> ops;
    std::vector<ws_coord> coordinates;
    std::vector<ws_edge> edges;
  } lent;

  Value attribute(const Attributes& attributes, std::string_view key) {
    return {this, attributes.get(key)};
  }
  Value attribute(ws_coord coordinate, std::string_view key) {
    return attribute(coordinates[coordinate].attributes, key);
  }
  Value attribute(ws_op op, std::string_view key) { return attribute(control[op].attributes, key); }
};

inline Store& store_of(ws_context* context) { return *static_cast<Store*>(context); }
inline Store& store_of(Graph graph) { return store_of(graph.context()); }

} // namespace wavesmith::core
