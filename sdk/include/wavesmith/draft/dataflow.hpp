// What the operations of a kernel compute from what, while they still work on MacroTiles.
#pragma once

#include <wavesmith/clone.hpp>
#include <wavesmith/draft/distribute.hpp>

#include <ranges>

namespace wavesmith {

using Axes = std::vector<Coord>;
using Ops = std::vector<Op>;

template <class Item> bool is_subset(const std::vector<Item>& some, const std::vector<Item>& all) {
  return std::ranges::all_of(some, [&](const Item& item) { return is_in(all, item); });
}

template <class Item> bool is_same_set(const std::vector<Item>& a, const std::vector<Item>& b) {
  return is_subset(a, b) && is_subset(b, a);
}

template <class Item>
std::vector<Item> joined(std::vector<Item> items, const std::vector<Item>& more) {
  for (const Item& item : more)
    add_once(items, item);
  return items;
}

template <class Item>
std::vector<Item> without(std::vector<Item> items, const std::vector<Item>& others) {
  std::erase_if(items, [&](const Item& item) { return is_in(others, item); });
  return items;
}

/// Those that `others` has too, in their own order.
template <class Item>
std::vector<Item> among(const std::vector<Item>& items, const std::vector<Item>& others) {
  return without(items, without(items, others));
}

template <class Item> bool overlap(const std::vector<Item>& a, const std::vector<Item>& b) {
  return without(a, b).size() != a.size();
}

/// The axes along which any of the expressions varies, those of the largest tiles first.
inline Axes axes_in(const std::vector<Expr>& exprs) {
  std::vector<Axes> lists;
  for (const Expr expr : exprs)
    for (const Coord leaf : references(follow_edges(expr)))
      if (leaf.is("MacroTile") || leaf.is("Dimension"))
        lists.push_back(leaf.is("Dimension") ? Axes{leaf} : axes_of(leaf));
  std::ranges::stable_sort(lists, std::greater(), &Axes::size);
  Axes axes;
  for (const Axes& list : lists)
    axes = joined(axes, list);
  return axes;
}

/// The conditions that all must hold for this one to.
inline std::vector<Expr> conjuncts_of(Expr condition) {
  if (condition.opcode() == WS_AND)
    return joined(conjuncts_of(condition.operand(0)), conjuncts_of(condition.operand(1)));
  return condition.is(1) ? std::vector<Expr>() : std::vector{condition};
}

inline Expr all_of(Graph graph, const std::vector<Expr>& conditions) {
  Expr all = graph.boolean(true);
  for (const Expr condition : conditions)
    all = all & condition;
  return all;
}

/// "m" for %m_inner, and "A" for %A_tile.
inline std::string stem(Coord coordinate) {
  return coordinate.name().substr(0, coordinate.name().rfind('_'));
}

inline Coord add_macro_tile(Graph graph, const std::string& name, ws_type type, const Axes& axes) {
  return graph.add_coordinate("MacroTile", name + "_tile",
                              {{"type", type_name(type)}, {"axes", axes}});
}

inline Op add_assign(const Region& region, Coord result, Expr value) {
  return region.add("Assign", {{"value", value}}).connect("result", result);
}

inline Op add_access(const Region& region, const char* kind, Coord tile, Coord tensor,
                     const std::vector<Expr>& index) {
  return region.add(kind, {{"index", index}}).connect("tile", tile).connect("tensor", tensor);
}

/// What a Reduce does, in one value.
struct Reduction {
  Reduction(std::string_view combiner, std::vector<Expr> product, Expr condition, Axes axes)
      : by(combiner), factors(std::move(product)), where(condition), over(std::move(axes)) {}
  explicit Reduction(Op reduce)
      : by(reduce.get("by").string()), factors(reduce.get("factors").exprs()),
        where(reduce.get("where") ? reduce.get("where").expr()
                                  : Graph(reduce.context()).boolean(true)),
        over(without(axes_of(reduce.connection("tile")), axes_of(reduce.connection("result")))) {}

  auto operator<=>(const Reduction&) const = default;

  ws_type type() const { return factors.front().type(); }
  Axes kept_axes() const { return without(axes_in(joined(factors, {where})), over); }

  /// The result if there are no terms.
  Expr identity() const {
    const double infinity = std::numeric_limits<double>::infinity();
    const double value = by == "sum" ? 0 : by == "max" ? -infinity : infinity;
    return convert(type(), Graph(where.context()).literal(WS_F64, {.real = value}));
  }

  Expr term() const {
    Expr product = factors.front();
    for (const Expr factor : std::span(factors).subspan(1))
      product = product * factor;
    return select(where, product, identity());
  }

  Expr combined(Expr a, Expr b) const {
    if (by == "sum")
      return a + b;
    if (is_float(type()))
      return make_expr(by == "max" ? WS_MAX_NAN : WS_MIN_NAN, {a, b});
    return by == "max" ? maximum(a, b) : minimum(a, b);
  }

  /// The two operations that leave it in `result`, not yet ordered.
  std::vector<Op> add_to(const Region& region, Coord result) const {
    const Coord terms =
        add_macro_tile(Graph(result.context()), "terms", type(), joined(axes_of(result), over));
    const Op start = add_assign(region, result, identity());
    const Op reduce = region.add("Reduce", {{"by", by}, {"factors", factors}});
    if (!where.is(1))
      reduce.set("where", where);
    return {start, reduce.connect("result", result).connect("tile", terms)};
  }

  std::string by;
  std::vector<Expr> factors;
  Expr where;
  Axes over;
};

inline bool is_reduction(Op op) { return op.is("Reduce") || op.is("TensorContraction"); }

/// What a tile along `axis` must be a multiple of, for the ReduceBlocks among `ops`.
inline int64_t block_along(const std::vector<Op>& ops, Coord axis) {
  int64_t block = 1;
  for (const Op op : of_kind(with_descendants(ops), "ReduceBlocks"))
    if (axes_of(op.connection("tile")).back() == axis)
      block = std::lcm(block, op.get("block").integer());
  return block;
}

/// The axes of all the tiles that an operation, or one inside it, works on.
inline Axes space_of(Op op) {
  Axes axes;
  for (const Op inner : with_descendants(op))
    for (const Coord tile : of_kind(storage_of(inner), "MacroTile"))
      axes = joined(axes, axes_of(tile));
  return axes;
}

/// The `axes` from the outermost to the innermost, as the largest tensor among `ops` has them.
inline Axes memory_order(const std::vector<Op>& ops, const Axes& axes) {
  std::vector<Op> accesses = with_descendants(ops);
  std::erase_if(accesses, std::not_fn(is_global_access));
  std::ranges::stable_sort(accesses, std::greater(), [](Op access) {
    const Coord tile = access.connection("tile");
    return std::pair(axes_of(tile).size(), bit_size(tile.type()));
  });
  Axes inner_first;
  for (const Op access : accesses) {
    const std::vector<Expr> index = access.get("index").exprs();
    for (const Expr entry : std::views::reverse(index)) {
      // Of the axes that share a subscript, a long one with a step of 1 is the innermost.
      Axes own = axes_in({entry});
      std::ranges::stable_sort(own, std::greater(), [&](Coord axis) {
        return std::pair(!mentions(entry - axis, axis), axis.size().facts().max);
      });
      inner_first = joined(inner_first, own);
    }
  }
  std::ranges::reverse(inner_first);
  return joined(without(axes, inner_first), among(inner_first, axes));
}

/// The registers that `op` and what it contains read, or write.
inline std::vector<Coord> registers_of(Op op, bool written) {
  std::vector<Coord> found;
  for (const Effect& effect : op.effects())
    if (effect.storage.is_register() && effect.writes == written)
      add_once(found, effect.storage);
  return found;
}

/// The `goals` and those of `ops` that they need, in the order of `ops`. The search stops at
/// operations that pass `is_given`, and leaves them out.
template <class Test>
std::vector<Op> slice_of(const std::vector<Op>& ops, const std::vector<Op>& goals,
                         const Test& is_given) {
  std::set<Coord> needed;
  std::vector<Op> found;
  for (const Op op : std::views::reverse(ops)) {
    const auto is_needed = [&](Coord tile) { return needed.contains(tile); };
    if (!is_in(goals, op) &&
        (std::ranges::none_of(registers_of(op, true), is_needed) || is_given(op)))
      continue;
    found.push_back(op);
    for (const Coord tile : registers_of(op, false))
      needed.insert(tile);
  }
  std::ranges::reverse(found);
  return found;
}

inline std::vector<Op> slice_of(const std::vector<Op>& ops, const std::vector<Op>& goals) {
  return slice_of(ops, goals, [](Op) { return false; });
}

/// Gives the MacroTiles that `ops` use other axes. An empty replacement drops the axis, and one
/// that takes the place of several stands where the last of them did.
inline void replace_axes(const std::vector<Op>& ops, const std::map<Coord, Coord>& fresh) {
  for (const Op op : with_descendants(ops))
    for (const Coord tile : of_kind(storage_of(op), "MacroTile")) {
      Axes axes;
      for (const Coord axis : axes_of(tile))
        if (const Coord other = fresh.contains(axis) ? fresh.at(axis) : axis)
          axes = joined(without(axes, {other}), {other});
      tile.set("axes", axes);
    }
}

/// Moves `ops` onto copies of some axes, so that those can be cut up in another way. The tiles
/// that have them must be used by nothing else.
inline std::map<Coord, Coord> give_own_axes(const std::vector<Op>& ops, const Axes& axes) {
  std::map<Coord, Coord> fresh;
  const auto copy = [&](Coord axis) {
    return fresh[axis] =
               Graph(axis.context())
                   .add_coordinate("Dimension", axis.name(), fields_of(axis.attributes()));
  };
  for (const Coord axis : axes) {
    const Coord own = copy(axis);
    if (const Edge folding = find_edge(axis, "Flatten")) {
      Axes indices = folding.outputs();
      std::ranges::transform(indices, indices.begin(), copy);
      Graph(axis.context()).add_edge("Flatten", indices, {own});
    }
  }
  for (const Op op : with_descendants(ops))
    rename_in(op, fresh);
  replace_axes(ops, fresh);
  return fresh;
}

inline void erase_unused_tiles(Graph graph) {
  const std::map<Coord, std::vector<Op>> users = users_by_storage(graph);
  for (const Coord tile : graph.coordinates("MacroTile"))
    if (!users.contains(tile) && !tile.definition() && tile.uses().empty())
      tile.erase();
}

/// Copies `ops` into `region`, with fresh tiles for all that they write. A copy is a value of its
/// own, so it keeps no Duplicate edge.
class Copier {
public:
  /// A `spare` tile is taken as it is, once.
  explicit Copier(std::set<Coord>& spare) : spare_(spare) {}

  std::vector<Op> copy(const std::vector<Op>& ops, const Region& region) {
    std::vector<Op> copies;
    for (const Op op : ops) {
      if (!done_.insert(op).second)
        continue;
      for (const Op inner : with_descendants(op))
        for (const Coord tile : registers_of(inner, true))
          copy_tile(tile);
      if (op.is("Reduce") || op.is("ReduceBlocks"))
        copy_tile(op.connection("tile"));
      copies.push_back(Cloner::with_fresh({}).clone(op, region));
      for (const Op inner : with_descendants(copies.back()))
        rename_in(inner, tiles_);
    }
    return copies;
  }

  /// What the copies use in place of `tile`.
  Coord tile_for(Coord tile) const { return tiles_.contains(tile) ? tiles_.at(tile) : tile; }

private:
  void copy_tile(Coord tile) {
    if (tiles_.contains(tile))
      return;
    const bool is_spare = spare_.erase(tile) != 0;
    tiles_.emplace(tile, is_spare ? tile
                                  : Graph(tile.context())
                                        .add_coordinate(std::string(tile.kind()).c_str(),
                                                        tile.name(), fields_of(tile.attributes())));
  }

  std::set<Coord>& spare_;
  std::map<Coord, Coord> tiles_;
  std::set<Op> done_;
};

} // namespace wavesmith
