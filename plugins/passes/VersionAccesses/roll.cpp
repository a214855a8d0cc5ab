#include "roll.hpp"

#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/staging.hpp>

namespace wavesmith::versions {

namespace {

bool can_roll(Op loop) {
  const Coord counter = loop.connection("counter");
  const auto is_simple = [&](Op op) {
    if (op.get("at") || (!op.is("Assign") && !op.is("LoadTiled") && !op.is("StoreTiled")))
      return false;
    if (op.is("StoreTiled"))
      return true;
    const Coord result = op.connection(op.is("Assign") ? "result" : "tile");
    if (!is_in(dims_of(result), counter) || find_edge(result, "View"))
      return false;
    const StagedLoad value = follow_load(op);
    return value.stores.empty() && std::ranges::all_of(value.other_readers, [&](Op reader) {
             return reader.parent() == loop && order(op, reader) == WS_BEFORE;
           });
  };
  return counter.is("Unroll") && counter.static_size() > 1 && !loop.body().ops().empty() &&
         loop.resolve("begin").is(0) && loop.resolve("end") == counter.size() &&
         std::ranges::all_of(loop.body().ops(), is_simple);
}

/// Like `tile`, for one value of `dim`.
Coord add_slice(Coord tile, Coord dim) {
  std::vector<Coord> dims = dims_of(tile);
  std::erase(dims, dim);
  return Graph(tile.context())
      .add_coordinate("WaveTile", tile.name(), fields_of(tile.attributes()))
      .set("dims", dims);
}

/// Copies the slices for `step`, which lies in [first, end), after a binary search for it.
void add_copies(const Region& region, const std::vector<std::pair<Coord, Coord>>& inputs, Coord dim,
                Coord step, int64_t first, int64_t end) {
  if (end - first > 1) {
    const int64_t middle = (first + end) / 2;
    const Op choice = region.add("Conditional", {{"condition", less(step, middle)}});
    add_copies(choice.body(), inputs, dim, step, first, middle);
    add_copies(choice.body(WS_ELSE), inputs, dim, step, middle, end);
    return;
  }
  for (const auto& [tile, slice] : inputs)
    set_bindings(region.add("Assign", {{"value", tile}}).connect("result", slice),
                 {{dim, Expr(dim).like(first)}});
}

/// A condition, the same across a wave, without which every element of a store is masked.
Expr may_store(Op store) {
  const std::vector<Expr> index = store.get("index").exprs();
  const std::vector<Expr> sizes = store.connection("tensor").get("sizes").exprs();
  const std::vector<Coord> dims = dims_of(store.connection("tile"));
  Expr condition = Graph(store.context()).boolean(true);
  for (size_t axis = 0; axis < index.size(); ++axis) {
    Expr least = sizes[axis].like(0);
    for (const Expr term : terms_of(store.resolve(index[axis]))) {
      const bool varies = term.time() == WS_LANE ||
                          std::ranges::any_of(dims, [&](Coord dim) { return mentions(term, dim); });
      least = least + (varies ? term.like(term.facts().min) : term);
    }
    if (!is_inside(store, axis))
      condition = condition & less(least, sizes[axis]);
  }
  return condition;
}

} // namespace

void keep_rolled(Op loop) {
  if (!can_roll(loop))
    return;
  const Coord dim = loop.connection("counter");
  const Coord step = Graph(loop.context()).add_dimension(dim.name(), dim.size(), "ForLoop");
  const std::vector<Op> ops = loop.body().ops();
  std::map<Coord, Coord> slices;
  std::vector<std::pair<Coord, Coord>> inputs;
  for (const Op op : ops)
    for (const Coord tile : storage_of(op))
      if (is_in(dims_of(tile), dim) && !slices.contains(tile)) {
        slices.emplace(tile, add_slice(tile, dim));
        if (reads(op, tile))
          inputs.emplace_back(tile, slices.at(tile));
      }

  loop.connect("counter", step).set("tail", true).unset("unroll");
  for (const Op op : ops) {
    rename_in(op, slices);
    reindex(op, {{dim, step}});
  }
  if (!inputs.empty())
    add_copies(loop.body(), inputs, dim, step, 0, dim.static_size());
  std::vector<Op> all = of_kind(loop.body().ops(), "Conditional");
  all.insert(all.end(), ops.begin(), ops.end());
  set_order(loop.body(), all);

  Expr is_needed = Graph(loop.context()).boolean(false);
  for (const Op store : of_kind(ops, "StoreTiled"))
    is_needed = is_needed | may_store(store);
  wrap(all, "Conditional", {{"condition", is_needed}});
}

} // namespace wavesmith::versions
