// Hash-consed expression nodes, with what is cached about each.
#pragma once

#include "core/graph/arena.hpp"
#include "core/graph/hash_index.hpp"
#include "core/graph/table.hpp"

#include <span>

namespace wavesmith::core {

struct ExprData {
  ws_expr_node node{};
  /// From structure and names alone, so sums sort alike in a graph and in its text.
  uint64_t hash = 0;
  /// One bit for each coordinate mentioned, modulo 64: lets substitution skip whole subtrees.
  uint64_t leaves = 0;
  uint32_t height = 0;
  uint32_t terms = 1;                   ///< when it is written out
  std::span<const ws_coord> references; ///< empty until asked for
  uint64_t replaced_in = 0;             ///< the substitution that last met it,
  ws_expr replacement{};                ///< and what that made of it
  ws_value value{};                     ///< that holds it; empty until asked for

  // Each of these holds for the index epoch of the coordinate graph beside it.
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
  const ExprData* find(ws_expr expr) const { return table_.find(expr); }

  ws_expr literal(ws_type type, ws_scalar value);
  ws_expr integer(int64_t value) {
    if (static_cast<uint64_t>(value) >= small_integers_.size())
      return any_literal(WS_I64, {.integer = value});
    ws_expr& known = small_integers_[value];
    return known.id != 0 ? known : known = any_literal(WS_I64, {.integer = value});
  }
  ws_expr boolean(bool value) { return literal(WS_BOOL, {.integer = value ? 1 : 0}); }
  /// Makes a new node each time, so the coordinate must keep it.
  ws_expr reference(ws_coord coordinate, ws_type type, std::string_view spelling);
  /// The node exactly as asked for, once its operands' types are checked.
  ws_expr apply(ws_opcode opcode, std::span<const ws_expr> operands);
  ws_expr convert(ws_type type, ws_expr operand);
  /// Each coordinate mentioned, once, from left to right.
  std::span<const ws_coord> references(ws_expr expr);
  /// A mark that no node has yet.
  uint64_t new_substitution() { return ++substitutions_; }

private:
  ws_expr any_literal(ws_type type, ws_scalar value);
  ws_type checked_type(ws_opcode opcode, std::span<const ws_expr> operands);
  ws_expr add_operation(ws_opcode opcode, ws_type type, std::span<const ws_expr> operands);
  ws_expr add(ExprData data);

  Table<ws_expr, ExprData> table_{"expression"};
  HashIndex<ws_expr> index_;
  Arena arena_;
  std::array<ws_expr, 1024> small_integers_{};
  uint64_t substitutions_ = 0;
};

} // namespace wavesmith::core
