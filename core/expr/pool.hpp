// Hash-consed expression nodes, with what is cached about each.
#pragma once

#include "core/graph/table.hpp"

#include <span>

namespace wavesmith::core {

struct ExprData {
  ws_expr_node node{};
  /// From structure and names alone, so sums sort alike in a graph and in its text.
  uint64_t hash = 0;
  /// One bit for each coordinate mentioned, modulo 64: lets substitution skip whole subtrees.
  uint64_t leaves = 0;
  uint64_t visited_in = 0;

  // Each of these holds for the epoch of the coordinate graph beside it.
  uint64_t simplified_in = 0;
  ws_expr simplified{};    ///< by the rules for this node alone
  uint64_t settled_in = 0; ///< simplifying the whole tree changes nothing
  uint64_t facts_in = 0;
  ws_facts facts{};
  uint64_t followed_in = 0;
  ws_expr followed{};

  std::span<const ws_expr> operands() const { return {node.operands, node.arity}; }
};

class ExprPool {
public:
  ExprData& operator[](ws_expr expr) { return table_[expr]; }

  ws_expr literal(ws_type type, ws_scalar value);
  ws_expr integer(int64_t value) { return literal(WS_I64, {.integer = value}); }
  ws_expr boolean(bool value) { return literal(WS_BOOL, {.integer = value ? 1 : 0}); }
  ws_expr reference(ws_coord coordinate, ws_type type, std::string_view spelling);
  /// The node exactly as asked for, once its operands' types are checked.
  ws_expr apply(ws_opcode opcode, std::span<const ws_expr> operands);
  ws_expr convert(ws_type type, ws_expr operand);
  /// A mark that no node has yet, for a walk that must see shared nodes once.
  uint64_t new_visit() { return ++visits_; }

private:
  struct Bucket {
    uint64_t hash = 0;
    ws_expr expr{};
  };

  Bucket& bucket_for(const ExprData& data);
  ws_expr combine(ws_opcode opcode, ws_type type, std::span<const ws_expr> operands);
  ws_expr intern(const ExprData& data);

  Table<ws_expr, ExprData> table_{"expression"};
  /// Open addressing over a power of two of buckets, at most half full.
  std::vector<Bucket> buckets_ = std::vector<Bucket>(1024);
  uint64_t visits_ = 0;
};

} // namespace wavesmith::core
