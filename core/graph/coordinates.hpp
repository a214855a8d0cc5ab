// The coordinate hypergraph: a bipartite graph of coordinates and edges.
#pragma once

#include "core/graph/digraph.hpp"
#include "core/graph/kinds.hpp"
#include "core/graph/values.hpp"

#include <wavesmith/coord.hpp>

#include <unordered_map>

namespace wavesmith::core {

struct CoordData {
  const CoordKind* kind = nullptr;
  const char* name = nullptr;     ///< without "%"
  const char* spelling = nullptr; ///< as expressions write it
  Attributes attributes;
  Digraph::Vertex vertex = 0;
  ws_edge definition{};
  ws_expr reference{}; ///< made on first use
  bool in_use = false; ///< once it is, a change to it may outdate what was cached
  uint64_t changed_at = 0;
  std::vector<Coord> extent; ///< what extent_of() found,
  uint64_t extent_at = 0;    ///< and for which `changed_at`
  int line = 0;

  [[gnu::always_inline]] bool is(std::string_view other) const {
    return same_name(kind->name, other);
  }
  bool is_register() const { return is("WaveTile") || is("MacroTile") || is("Variable"); }
  bool is_storage() const { return is_register() || is("LDS") || is("Tensor"); }
};

struct EdgeData {
  const char* kind = nullptr;
  std::vector<ws_coord> outputs;
  std::vector<ws_expr> inputs;
  Digraph::Vertex vertex = 0;

  bool is(std::string_view other) const { return detail::spells(kind, other); }
};

class CoordinateGraph {
public:
  CoordinateGraph(ValuePool& values, uint64_t& revision) : values_(values), revision_(revision) {}

  CoordData& operator[](ws_coord coordinate) { return coordinates_[coordinate]; }
  const EdgeData& operator[](ws_edge edge) { return edges_[edge]; }
  /// Null if it has been erased.
  const CoordData* find(ws_coord coordinate) const { return coordinates_.find(coordinate); }

  ws_coord create(std::string_view kind, std::string_view name);
  void erase(ws_coord coordinate);
  void set(ws_coord coordinate, std::string_view key, ws_value value);
  ws_coord find(std::string_view spelling) const;
  std::vector<ws_coord> list(const char* kind);

  /// `sources` are the coordinates that the inputs mention.
  ws_edge create_edge(EdgeData edge, std::span<const ws_coord> sources);
  void erase(ws_edge edge);
  std::vector<ws_edge> uses(ws_coord coordinate);

  /// Changes whenever resolved indices or effects may have.
  uint64_t epoch() const { return epoch_; }
  /// Changes only if the facts or the definition of an expression may have.
  uint64_t index_epoch() const { return index_epoch_; }

private:
  std::string free_name(std::string_view wanted);
  void erase(ws_edge edge, ws_coord with_output);
  void touch(ws_coord coordinate, bool alters_indices);

  ValuePool& values_;
  uint64_t& revision_;
  uint64_t epoch_ = 1;
  uint64_t index_epoch_ = 1;
  Table<ws_coord, CoordData> coordinates_{"coordinate"};
  Table<ws_edge, EdgeData> edges_{"edge"};
  Digraph graph_;
  std::unordered_map<Digraph::Vertex, ws_edge> edge_at_;
  std::unordered_map<std::string_view, ws_coord> by_spelling_;
  std::unordered_map<std::string, int> last_suffix_; ///< all below it are taken
};

} // namespace wavesmith::core
