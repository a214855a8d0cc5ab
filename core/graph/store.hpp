// Everything behind one ws_context.
#pragma once

#include "core/abi/context.hpp"
#include "core/expr/pool.hpp"
#include "core/graph/code.hpp"
#include "core/graph/control.hpp"
#include "core/graph/coordinates.hpp"

#include <map>
#include <set>
#include <unordered_set>

namespace wavesmith::core {

struct Store : ws_context {
  uint64_t revision = 0;
  ValuePool values;
  ExprPool exprs;
  CoordinateGraph coordinates{values, revision};
  ControlGraph control{values, revision};
  std::map<uint64_t, Code> code; ///< by the kernel's id
  Exchange exchange;
  Supervision supervision;

  std::string file; ///< that the lines of parsed nodes refer to
  uint64_t verified_revision = 0;
  uint64_t verified_epoch = 0;
  size_t depth = 0; ///< how many Descents are alive
  /// What is replaced, and by what.
  using Replacements = std::array<std::vector<ws_expr>, 2>;
  /// Unrolled copies share their indices, and the verifier and the passes ask in turn.
  struct Resolved {
    std::unordered_map<uint64_t, Replacements> layouts;  ///< by tile
    std::unordered_map<uint64_t, Replacements> bindings; ///< by `at`
    std::unordered_map<uint64_t, ws_expr> laid_out;      ///< by expression and tile
    std::unordered_map<uint64_t, ws_expr> bound;         ///< by expression and `at`
  };
  Cached<Resolved> resolved;
  /// Passes parse the target's formulas again and again. By text and names, for one revision.
  Cached<std::map<std::pair<std::string, uint64_t>, ws_expr>> parsed;
  /// The pairs of layout entries that the verifier has found to fit a matrix instruction.
  std::set<std::vector<uint64_t>> agreeing_entries;

  /// What the last call lent to its caller.
  struct {
    std::string error;
    std::string text;
    std::vector<ws_op> ops;
    std::vector<ws_coord> coordinates;
    std::vector<ws_edge> edges;
    // These stay until the plugin returns.
    std::unordered_set<std::string> kept; ///< the bytes of lists and texts, each once
    std::vector<Code> replaced_code;
  } lent;
  /// What the running plugin last asked for, if it is foreign.
  struct {
    ws_op op;
    ws_coord coordinate;
    std::string key;
  } last_read{};
  std::vector<void*> fault_frames;

  [[gnu::always_inline]] Value attribute(const Attributes& attributes, std::string_view key) {
    return {this, attributes.get(key)};
  }
  [[gnu::always_inline]] Value attribute(ws_coord coordinate, std::string_view key) {
    return attribute(coordinates[coordinate].attributes, key);
  }
  [[gnu::always_inline]] Value attribute(ws_op op, std::string_view key) {
    return attribute(control[op].attributes, key);
  }

  /// Value::expr(), without the calls through the ABI for what is usual.
  ws_expr expr_in(ws_value value) {
    if (value.id != 0) {
      const ws_value_node& node = values[value];
      if (node.kind == WS_VALUE_EXPR)
        return node.expr;
      if (node.kind == WS_VALUE_INTEGER)
        return exprs.integer(node.scalar.integer);
    }
    return Value(this, value).expr().raw();
  }
  /// Calls `visit(ws_expr)` on each expression in a value, at any depth.
  template <class Visit> void visit_exprs(ws_value value, const Visit& visit) {
    const ws_value_node& node = values[value];
    if (node.kind == WS_VALUE_EXPR)
      visit(node.expr);
    for (size_t i = 0; i < node.count; ++i)
      visit_exprs(node.items[i], visit);
  }
  ws_expr size_of(ws_coord dimension) { return expr_in(attribute(dimension, "size").raw()); }
};

inline Store& store_of(ws_context* context) { return *static_cast<Store*>(context); }
inline Store& store_of(Graph graph) { return store_of(graph.context()); }

} // namespace wavesmith::core
