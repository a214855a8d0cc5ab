// References to coordinates: making them and replacing them.
#include "core/expr/expr.hpp"
#include "core/graph/descent.hpp"
#include "core/graph/tiles.hpp"

#include <algorithm>
#include <utility>

namespace wavesmith::core {

namespace {

/// Builds a node again on the results of `change`.
template <class Change> ws_expr map_operands(Store& store, ws_expr expr, const Change& change) {
  const ws_expr_node& node = store.exprs[expr].node;
  if (node.arity == 0)
    return expr;
  std::array<ws_expr, 3> operands{};
  for (size_t i = 0; i < node.arity; ++i)
    operands[i] = change(node.operands[i]);
  if (std::ranges::equal(operands, node.operands, {}, &ws_expr::id, &ws_expr::id))
    return simplify_node(store, expr);
  return node.opcode == WS_CONVERT ? build_convert(store, node.type, operands[0])
                                   : build(store, node.opcode, {operands.data(), node.arity});
}

class Replacer {
public:
  Replacer(Store& store, std::span<const ws_expr> from, std::span<const ws_expr> to)
      : store_(store), mark_(store.exprs.new_substitution()) {
    if (from.size() != to.size())
      fail("a substitution needs as many new expressions as old ones");
    for (size_t i = 0; i < from.size(); ++i) {
      ExprData& old = store.exprs[from[i]];
      if (old.node.type != store.exprs[to[i]].node.type)
        fail("a substitution cannot change a type");
      leaves_ |= old.leaves == 0 ? UINT64_MAX : old.leaves;
      if (std::exchange(old.replaced_in, mark_) != mark_)
        old.replacement = to[i];
    }
  }

  ws_expr operator()(ws_expr expr) const {
    ExprData& data = store_.exprs[expr];
    const bool untouched = (data.leaves & leaves_) == 0 && leaves_ != UINT64_MAX;
    if (untouched && (data.node.arity == 0 || data.settled_in == store_.coordinates.index_epoch()))
      return expr;
    if (data.replaced_in == mark_)
      return data.replacement;
    const ws_expr result = map_operands(store_, expr, *this);
    if (untouched && result.id == expr.id)
      data.settled_in = store_.coordinates.index_epoch();
    data.replaced_in = mark_;
    return data.replacement = result;
  }

private:
  Store& store_;
  uint64_t mark_;
  uint64_t leaves_ = 0;
};

ws_expr tiled(Store& store, const EdgeData& edge) {
  ws_expr index = edge.inputs[0];
  for (const ws_expr inner : std::span(edge.inputs).subspan(1)) {
    const ws_coord dimension = store.exprs[inner].node.coordinate;
    if (dimension.id == 0)
      fail("the inner inputs of a Tile edge must be dimensions");
    index = build(store, WS_ADD, {build(store, WS_MUL, {index, store.size_of(dimension)}), inner});
  }
  return index;
}

ws_expr unflattened(Store& store, const EdgeData& edge, ws_coord output) {
  ws_expr index = edge.inputs[0];
  for (size_t i = edge.outputs.size() - 1; i > 0; --i) {
    const ws_expr size = store.size_of(edge.outputs[i]);
    if (edge.outputs[i].id == output.id)
      return build(store, WS_MOD, {index, size});
    index = build(store, WS_DIV, {index, size});
  }
  const int64_t last = std::max<int64_t>(facts(store, store.size_of(output)).max - 1, 0);
  return build(store, WS_WITHIN, {index, store.exprs.integer(0), store.exprs.integer(last)});
}

Store::Resolved& resolved(Store& store) {
  if (store.resolved.epoch != store.coordinates.epoch())
    store.resolved = {.epoch = store.coordinates.epoch()};
  return store.resolved.result;
}

/// The low half of a valid handle tells it from the others of its kind.
uint64_t key_of(uint64_t first, uint64_t second) { return first << 32 | (second & UINT32_MAX); }

ws_expr settled(Store& store, ws_expr expr) { return Replacer(store, {}, {})(expr); }

const Store::Replacements& layout_of(Store& store, ws_coord tile) {
  auto& known = resolved(store).layouts;
  if (const auto found = known.find(tile.id); found != known.end())
    return found->second;
  std::vector<ws_expr> layout;
  for (const Expr entry : store.attribute(tile, "layout").exprs())
    layout.push_back(follow_edges(store, entry.raw()));
  return known[tile.id] = {detail::unwrap(store.attribute(tile, "axes").exprs()), layout};
}

ws_expr apply_layout(Store& store, ws_coord tile, ws_expr expr) {
  const auto& [axes, layout] = layout_of(store, tile);
  const auto is_axis = [&, &axes = axes](ws_coord used) {
    return std::ranges::count(axes, store.coordinates[used].reference.id, &ws_expr::id) != 0;
  };
  if (std::ranges::none_of(store.exprs.references(expr), is_axis))
    return settled(store, expr);
  ws_expr& result = resolved(store).laid_out[key_of(expr.id, tile.id)];
  return result.id != 0 ? result : result = substitute(store, expr, axes, layout);
}

const Store::Replacements& bindings_in(Store& store, Value at) {
  auto& known = resolved(store).bindings;
  if (const auto found = known.find(at.raw().id); found != known.end())
    return found->second;
  const auto entries = at.entries();
  std::vector<ws_expr> from(entries.size());
  std::vector<ws_expr> to(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    const ws_coord dimension = store.coordinates.find(entries[i].first);
    if (dimension.id == 0)
      fail("`at` binds {}, which is not a coordinate", entries[i].first);
    from[i] = reference(store, dimension);
    to[i] = follow_edges(store, store.expr_in(entries[i].second.raw()));
  }
  return known[at.raw().id] = {std::move(from), std::move(to)};
}

ws_expr apply_bindings(Store& store, ws_op op, Value at, ws_expr expr) {
  const BoundDims bound(store, op);
  if (std::ranges::none_of(store.exprs.references(expr),
                           [&](ws_coord used) { return bound.has(used); }))
    return settled(store, expr);
  ws_expr& result = resolved(store).bound[key_of(expr.id, at.raw().id)];
  if (result.id == 0) {
    const auto& [from, to] = bindings_in(store, at);
    result = substitute(store, expr, from, to);
  }
  return result;
}

} // namespace

ws_expr reference(Store& store, ws_coord coordinate) {
  CoordData& data = store.coordinates[coordinate];
  if (data.reference.id == 0) {
    ws_type type = WS_I64;
    if (data.is("Argument"))
      type = store.attribute(coordinate, "value").expr().type();
    else if (!data.kind->is_dimension)
      type = store.attribute(coordinate, "type").type();
    data.reference = store.exprs.reference(coordinate, type, data.spelling);
    data.in_use = true;
  }
  return data.reference;
}

ws_expr substitute(Store& store, ws_expr expr, std::span<const ws_expr> from,
                   std::span<const ws_expr> to) {
  return Replacer(store, from, to)(expr);
}

ws_expr definition_of(Store& store, ws_coord coordinate) {
  const CoordData& data = store.coordinates[coordinate];
  if (data.definition.id == 0 || !data.kind->is_dimension)
    return {};
  const EdgeData& edge = store.coordinates[data.definition];
  if (edge.is("Tile"))
    return tiled(store, edge);
  return edge.is("Flatten") ? unflattened(store, edge, coordinate) : edge.inputs[0];
}

ws_expr follow_edges(Store& store, ws_expr expr) {
  ExprData& data = store.exprs[expr];
  if (data.followed_in == store.coordinates.index_epoch())
    return data.followed;
  const Descent descent(store);
  if (data.node.opcode != WS_REFERENCE) {
    data.followed = map_operands(store, expr, [&](ws_expr x) { return follow_edges(store, x); });
  } else if (const ws_expr definition = definition_of(store, data.node.coordinate);
             definition.id != 0) {
    data.followed = follow_edges(store, definition);
  } else {
    const bool is_zero =
        store.coordinates[data.node.coordinate].kind->is_dimension && facts(store, expr).max == 0;
    data.followed = is_zero ? store.exprs.integer(0) : expr;
  }
  data.followed_in = store.coordinates.index_epoch();
  return data.followed;
}

ws_expr resolve(Store& store, ws_op op, ws_expr expr) {
  expr = follow_edges(store, expr);
  if (op.id == 0)
    return expr;
  const OpData& data = store.control[op];
  if (store.exprs[expr].leaves == 0)
    return expr;
  const ws_coord tile =
      data.kind->has(Trait::over_result) ? data.connection("result") : data.connection("tile");
  if (tile.id != 0 && store.attribute(tile, "layout"))
    expr = apply_layout(store, tile, expr);
  const Value at = store.attribute(op, "at");
  return at ? apply_bindings(store, op, at, expr) : expr;
}

} // namespace wavesmith::core
