// Elements of integer tensors, as parts of an index. A lookup is an expression like any other, so
// it follows every change of layout, and may stand in a subscript, a mask or a loop's bounds.
#pragma once

#include <wavesmith/rewire.hpp>

namespace wavesmith {

inline bool can_look_up(Coord tensor) { return tensor.type() == WS_I32 || tensor.type() == WS_I64; }

/// 0 outside the tensor's shape.
inline Expr look_up(Coord tensor, const std::vector<Expr>& index) {
  const std::vector<Expr> sizes = tensor.get("sizes").exprs();
  const std::vector<Expr> strides = tensor.get("strides").exprs();
  Expr address = tensor.get("base").expr();
  Expr valid = Graph(tensor.context()).boolean(true);
  for (size_t axis = 0; axis < index.size(); ++axis) {
    address = address + index[axis] * strides[axis] * bytes_of(tensor.type(), 1);
    valid = valid & make_expr(WS_IN_RANGE, {index[axis], sizes[axis]});
  }
  return make_expr(WS_LOOKUP, {tensor, address, valid});
}

inline bool has_lookup(Expr expr) { return !of_kind(references(expr), "Tensor").empty(); }

/// What an `in_range` means, for when its index is final.
inline Expr spelled_out(Expr inside) {
  return less_equal(0, inside.operand(0)) & less(inside.operand(0), inside.operand(1));
}

/// With lookups in place of the tiles that `ops` load from integer tensors, or compute from those.
inline Expr with_lookups(const std::vector<Op>& ops, Expr value) {
  Substitution meanings;
  for (const Coord tile : of_kind(references(value), "MacroTile")) {
    std::vector<Op> writers = ops;
    std::erase_if(writers, [&](Op op) { return result_of(op) != tile; });
    if (writers.size() != 1 || is_float(tile.type()))
      continue;
    const Op writer = writers.front();
    if (writer.is("Assign"))
      meanings.emplace_back(tile, with_lookups(ops, writer.get("value").expr()));
    else if (writer.is("LoadTiled") && !writer.get("valid") && can_look_up(tile))
      meanings.emplace_back(tile,
                            look_up(writer.connection("tensor"), writer.get("index").exprs()));
  }
  return substitute(value, meanings);
}

inline bool reads_tiles(Expr expr) {
  return std::ranges::any_of(
      references(expr), [](Coord leaf) { return leaf.is("MacroTile") || leaf.is("WaveTile"); });
}

} // namespace wavesmith
