// Building, analysing and rewriting expressions.
#pragma once

#include "core/graph/store.hpp"

namespace wavesmith::core {

ws_expr reference(Store& store, ws_coord coordinate);
ws_facts work_out_facts(Store& store, ExprData& data);

inline ws_facts facts(Store& store, ws_expr expr) {
  ExprData& data = store.exprs[expr];
  return data.facts_in == store.coordinates.index_epoch() ? data.facts
                                                          : work_out_facts(store, data);
}

// These give the simplest form that they can.
ws_expr build(Store& store, ws_opcode opcode, std::span<const ws_expr> operands);
ws_expr build_convert(Store& store, ws_type type, ws_expr operand);
/// Applies the rules for one node, whose operands are simple already.
ws_expr simplify_node(Store& store, ws_expr expr);
ws_expr substitute(Store& store, ws_expr expr, std::span<const ws_expr> from,
                   std::span<const ws_expr> to);
ws_expr follow_edges(Store& store, ws_expr expr);
ws_expr resolve(Store& store, ws_op op, ws_expr expr);

inline ws_expr build(Store& store, ws_opcode opcode, std::initializer_list<ws_expr> operands) {
  return build(store, opcode, std::span(operands.begin(), operands.size()));
}

/// What a dimension's edge says that it is; none for a root and for storage.
ws_expr definition_of(Store& store, ws_coord coordinate);

} // namespace wavesmith::core
