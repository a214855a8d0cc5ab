// Cutting the axes of MacroTiles into loops over tiles. An axis with no `tile` goes one by one.
// A tile may reach past the end of its axis, so this is also where masks arise.
#pragma once

#include <wavesmith/draft/contraction.hpp>
#include <wavesmith/draft/expected.hpp>

namespace wavesmith {

/// Whether an axis is the index within a tile already.
inline bool is_tile_axis(Coord axis) { return bool(find_edge(axis, "Tile")); }

/// The product of some sizes, which the launcher holds to what 32-bit division can take.
inline Expr bounded_product(const std::vector<Expr>& sizes) {
  const Graph graph(sizes.front().context());
  Expr product = graph.integer(1);
  Expr clamped = product;
  for (const Expr size : sizes) {
    product = product * size;
    clamped = minimum(clamped * size, int64_t{INT32_MAX} + 1);
  }
  if (const Expr holds = less_equal(clamped, INT32_MAX); !holds.is(1)) {
    const std::vector<Value> known = graph.root().get("requires").items();
    std::vector<Data> all(known.begin(), known.end());
    if (std::ranges::none_of(known, [&](Value one) { return one["holds"].expr() == holds; }))
      all.emplace_back(
          Fields{{"holds", holds},
                 {"message", fmt::format("{} must be at most {}", product.text(), INT32_MAX)}});
    graph.root().set("requires", all);
  }
  return within(product, 0, INT32_MAX);
}

/// Each tile of a contraction holds only a part of the terms of a reduction beside it.
inline void require_share(Op reduce) {
  if (!reduce.get("share"))
    refuse("beside a contraction, a reduction needs a `share`: {}", reduce.text());
}

/// Masks an access wherever a condition fails.
inline void add_condition(Op access, Expr condition) {
  if (!condition.is(1))
    access.set("valid", access.get("valid") ? access.get("valid").expr() & condition : condition);
}

namespace detail {

/// Whether the tensor's own size masks an access wherever `axis` has passed its end.
inline bool ends_with(Op access, Coord axis) {
  if (const Edge folding = find_edge(axis, "Flatten");
      folding && !axis.definition() && ends_with(access, folding.outputs().front()))
    return true;
  const std::vector<Expr> index = access.get("index").exprs();
  const std::vector<Expr> sizes = access.connection("tensor").get("sizes").exprs();
  for (size_t i = 0; i < index.size(); ++i) {
    const Expr rest = substitute(index[i], {{axis, index[i].like(0)}});
    const int64_t step =
        (substitute(index[i], {{axis, index[i].like(1)}}) - rest).constant().value_or(0);
    if (step > 0 && index[i] == axis * step + rest && rest.facts().min >= 0 &&
        ceil_div(sizes[i], step) == axis.size())
      return true;
  }
  return false;
}

/// Whether a value that `user` could read is 0 past the end of `axis`, where loads give 0.
inline bool vanishes_past(Op user, Expr value, Coord axis) {
  const auto is_scale = [](Expr factor) {
    return factor.opcode() == WS_CONVERT && factor.operand(0).type() == WS_E8M0;
  };
  const auto vanishes = [&](size_t i) { return vanishes_past(user, value.operand(i), axis); };
  switch (value.opcode()) {
  case WS_LITERAL: return value == value.like(0);
  case WS_CONVERT:
  case WS_NEG:
  case WS_ABS: return vanishes(0);
  case WS_ADD:
  case WS_SUB: return vanishes(0) && vanishes(1);
  case WS_MUL:
    return vanishes(0) ? vanishes(1) || is_scale(value.operand(1))
                       : vanishes(1) && is_scale(value.operand(0));
  case WS_SELECT:
    return (value.operand(0) == less(axis, axis.size()) || vanishes(1)) && vanishes(2);
  default: break;
  }
  const Coord tile = coordinate_of(value);
  if (!tile || !tile.is("MacroTile") || tile.type() == WS_E8M0)
    return false;
  const std::vector<Op> producers = producers_of(user, tile);
  const Op last = producers.empty() ? user : producers.back();
  return last.is("LoadTiled") ? ends_with(last, axis)
                              : last != user && last.is("Assign") &&
                                    vanishes_past(last, last.get("value").expr(), axis);
}

/// The operations that would be wrong past the end of an axis, with the role of the operand.
inline std::vector<std::pair<Op, const char*>> unmasked(const std::vector<Op>& ops, Coord axis) {
  std::vector<std::pair<Op, const char*>> found;
  for (const Op op : with_descendants(ops)) {
    const bool is_loose_store =
        op.is("StoreTiled") && is_in(axes_of(op.connection("tile")), axis) && !ends_with(op, axis);
    if (is_loose_store || (op.is("Reduce") && is_in(Reduction(op).over, axis)))
      found.emplace_back(op, "tile");
    if (op.is("TensorContraction") && is_in(summed_axes(op), axis))
      for (const char* role : {"a", "b"})
        if (!vanishes_past(op, op.connection(role), axis))
          found.emplace_back(op, role);
  }
  return found;
}

inline void add_mask(Op op, const char* role, Expr inside) {
  if (op.is("Reduce")) {
    op.set("where", Reduction(op).where & inside);
  } else if (op.is("StoreTiled")) {
    add_condition(op, inside);
  } else {
    const Coord tile = op.connection(role);
    const Coord masked = add_macro_tile(Graph(op.context()), "masked", tile.type(), axes_of(tile));
    std::vector<Op> users = contractions_beside(op);
    std::erase_if(users,
                  [&](Op other) { return !is_same_set(summed_axes(other), summed_axes(op)); });
    insert_before(users.front(),
                  add_assign(op.region(), masked, select(inside, tile, Expr(tile).like(0))));
    for (const Op contraction : users)
      rename_in(contraction, {{tile, masked}});
  }
}

inline void mark_inside(const std::vector<Op>& ops, Coord axis) {
  for (const Op op : with_descendants(ops)) {
    const std::vector<Expr> index = op.get("index").exprs();
    for (size_t i = 0; i < index.size(); ++i)
      if (index[i] == axis && op.connection("tensor").get("sizes").exprs()[i] == axis.size())
        set_inside(op, i);
  }
}

/// Spells out the indices that were folded into an axis, with what the whole tile shares apart, so
/// that each lane's offset stays small.
inline void unfold(Edge folding, Expr start, Expr inner, const std::vector<Op>& ops) {
  const Graph graph(folding.context());
  const Axes indices = folding.outputs();
  const int64_t last = inner.facts().max;
  folding.erase();
  // With a name, it is worked out only once.
  const auto named = [&](Coord index, Expr value) {
    const Coord shared = graph.add_dimension(index.name() + "_start", value.like(INT32_MAX));
    graph.add_edge("Map", {shared}, {value});
    return Expr(shared);
  };
  start = within(start, 0, INT32_MAX);
  for (const Coord index : indices | std::views::drop(1) | std::views::reverse) {
    const Expr size = maximum(index.size(), 1); // spares each division its test for 0
    const Expr place = named(index, start % size) + inner;
    graph.add_edge("Map", {index}, {place % size});
    mark_inside(ops, index);
    inner = within(place / size, 0, last);
    start = named(index, start / size);
  }
  graph.add_edge("Map", {indices.front()}, {start + inner});
}

} // namespace detail

/// Makes `axis` follow, in `ops`, from the number of a tile and an index within it. With no `block`
/// there is just one tile. The tiles come in runs of `together`, of which the last is whole too.
inline void cut_axis(Coord axis, Coord block, const std::vector<Op>& ops, int64_t together = 1) {
  const Graph graph(axis.context());
  const int64_t tile = axis.get("tile").integer_or(1);
  if (const int64_t unit = block_along(ops, axis); tile % unit != 0)
    refuse("with this ChooseTiling.tile, {} along {} are no whole blocks of {}", tile, axis.name(),
           unit);
  const Edge folding = find_edge(axis, "Flatten");
  const bool is_ragged =
      block ? !axis.size().is_multiple_of(tile * together) : !axis.size().is(tile);
  const auto loose =
      is_ragged ? detail::unmasked(ops, axis) : decltype(detail::unmasked(ops, axis))();

  Coord inner;
  if (tile > 1 || !block) {
    inner = graph.add_coordinate("Dimension", axis.name() + "_inner", fields_of(axis.attributes()));
    inner.set("size", tile).set("tile", Value()).set("usual", Value()).set("group", Value());
  }
  if (inner && block)
    graph.add_edge("Tile", {axis}, {block, inner});
  else
    graph.add_edge("PassThrough", {axis}, {inner ? inner : block});
  for (const auto& [key, value] : axis.attributes().entries())
    if (key != "size")
      axis.set(std::string(key).c_str(), Value());

  if (folding)
    detail::unfold(folding, block * tile, inner ? Expr(inner) : graph.integer(0), ops);
  if (!inner)
    detail::mark_inside(ops, axis);
  replace_axes(ops, {{axis, inner}});
  std::set<Coord> masked; // one mask serves all the contractions that share an operand
  for (const auto& [op, role] : loose)
    if (!op.is("TensorContraction") || !masked.contains(op.connection(role))) {
      detail::add_mask(op, role, less(axis, axis.size()));
      masked.insert(op.connection(role));
    }
}

/// One counter for all the tiles of some axes, the last of which changes fastest. One loop, unlike
/// a nest, keeps its loads running ahead when an outer index moves on.
template <class Ops> Coord cut_axes(const Axes& axes, const Ops& ops) {
  const Graph graph(axes.front().context());
  std::vector<Expr> counts;
  for (const Coord axis : axes)
    counts.push_back(ceil_div(axis.size(), axis.get("tile").integer_or(1)));
  const bool is_single = axes.size() == 1;
  const Coord counter =
      graph.add_dimension(axes.back().name() + (is_single ? "_block" : "_step"),
                          is_single ? counts.front() : bounded_product(counts), "ForLoop");
  Axes blocks{counter};
  if (!is_single) {
    blocks.clear();
    for (size_t i = 0; i < axes.size(); ++i)
      blocks.push_back(graph.add_dimension(axes[i].name() + "_block", counts[i]));
    graph.add_edge("Flatten", blocks, {counter});
  }
  for (size_t i = 0; i < axes.size(); ++i)
    cut_axis(axes[i], blocks[i], ops());
  return counter;
}

/// Puts `ops` in a loop over the tiles of some axes, and returns it.
inline Op split_axes(const Axes& axes, const std::vector<Op>& ops) {
  return wrap_in_loop(ops, cut_axes(axes, [&] { return ops; }));
}

/// The same for a contraction, those beside it and what fills their operands. Returns nothing if
/// that has been done.
inline Op split_summed_axes(Op contraction) {
  Axes axes = summed_axes(contraction);
  std::erase_if(axes, is_tile_axis);
  if (axes.empty())
    return {};
  std::ranges::stable_partition(axes, [](Coord axis) { return !axis.get("tile"); });
  const Coord counter = cut_axes(axes, [&] { return step_of(contraction); });
  return wrap_in_loop(step_of(contraction), counter);
}

} // namespace wavesmith
