// The control graph: operations in nested regions, ordered by Sequence edges, and the mapper.
#pragma once

#include "core/graph/digraph.hpp"
#include "core/graph/kinds.hpp"
#include "core/graph/values.hpp"

#include <deque>
#include <set>

namespace wavesmith::core {

/// A result that holds while its operation and the coordinates stay as they were.
template <class Result> struct Cached {
  Result result{};
  uint64_t revision = 0;
  uint64_t epoch = 0;
};

struct RegionData {
  std::set<Digraph::Vertex> members;
  bool is_sorted = true;
  std::vector<ws_op> sorted;
  std::vector<uint64_t> follows; ///< one row of bits per operation; empty until needed
  Cached<std::vector<ws_dependence>> dependences;
};

struct OpData {
  const OpKind* kind = nullptr;
  ws_region region{};
  OpData* parent = nullptr; ///< the region's owner
  Attributes attributes;
  std::vector<ws_coord> connections; ///< one for each role of its kind
  std::vector<RegionData> regions;
  size_t position = 0;            ///< in its region's order
  uint64_t changed_at = 0;        ///< itself
  uint64_t inside_changed_at = 0; ///< itself, or anything that it contains
  Cached<std::vector<ws_effect>> effects;
  Cached<std::vector<ws_coord>> mentions;
  ws_value connection_table{}; ///< made on first use
  int line = 0;

  [[gnu::always_inline]] bool is(std::string_view other) const {
    return same_name(kind->name, other);
  }
  /// Empty also if its kind has no such role.
  [[gnu::always_inline]] ws_coord connection(std::string_view role) const {
    for (size_t i = 0; i < connections.size(); ++i)
      if (same_name(kind->roles[i].name, role))
        return connections[i];
    return {};
  }
};

class ControlGraph {
public:
  ControlGraph(ValuePool& values, uint64_t& revision);

  OpData& operator[](ws_op op) { return ops_[op]; }
  const OpData* find(ws_op op) const { return ops_.find(op); }
  RegionData& operator[](ws_region region);
  ws_op root() const { return ops_.handle(0); }

  void declare(OpKind kind);
  const std::deque<OpKind>& declared_kinds() const { return declared_; }
  const OpKind& kind(std::string_view name) const;

  ws_op create(std::string_view kind_name, ws_region region);
  void erase(ws_op op);
  void move(ws_op op, ws_region region);
  void set(ws_op op, std::string_view key, ws_value value);
  void connect(ws_op op, std::string_view role, ws_coord coordinate);

  void link(ws_op earlier, ws_op later);
  void unlink(ws_op earlier, ws_op later);
  bool is_linked(ws_op a, ws_op b) { return graph_.has_arc(vertex(a), vertex(b)); }
  std::vector<ws_op> predecessors(ws_op op) { return handles(graph_.predecessors(vertex(op))); }
  std::vector<ws_op> successors(ws_op op) { return handles(graph_.successors(vertex(op))); }

  const std::vector<ws_op>& sorted(ws_region region);
  std::vector<ws_op> descendants(ws_op op, const char* kind_name);
  ws_order order(ws_op a, ws_op b);

private:
  Digraph::Vertex vertex(ws_op op);
  std::vector<ws_op> handles(const std::vector<Digraph::Vertex>& vertices) const;
  size_t levels_in(ws_op op);
  void require_room(ws_region region, size_t levels);
  void enter(ws_op op, ws_region region);
  void leave(ws_op op);
  void destroy(ws_op op);
  void reorder(ws_region region);
  void touch(ws_op op);
  void touch_with_contents(ws_op op);
  void collect(ws_op op, const OpKind* wanted, std::vector<ws_op>& found);
  bool follows(ws_op later, ws_op earlier);

  ValuePool& values_;
  uint64_t& revision_;
  Table<ws_op, OpData> ops_{"operation"};
  Digraph graph_; ///< an operation's vertex is its position in the table
  std::deque<OpKind> declared_;
};

} // namespace wavesmith::core
