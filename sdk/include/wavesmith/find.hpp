// Finding things in a graph: what stands around an operation, what it uses, and what comes first.
#pragma once

#include <wavesmith/tiles.hpp>

#include <functional>
#include <map>
#include <set>

namespace wavesmith {

template <class Item> bool is_in(const std::vector<Item>& items, const Item& item) {
  return std::ranges::find(items, item) != items.end();
}

template <class Item> void add_once(std::vector<Item>& items, const Item& item) {
  if (!is_in(items, item))
    items.push_back(item);
}

inline bool mentions(Expr expr, Coord coordinate) {
  const ws_coords all = detail::call<&ws_api::expr_references>(expr.context(), expr.raw());
  return std::ranges::count(std::span(all.items, all.count), coordinate.raw().id, &ws_coord::id) !=
         0;
}

/// The coordinates or operations of one kind.
template <class Node> std::vector<Node> of_kind(std::vector<Node> nodes, std::string_view kind) {
  std::erase_if(nodes, [&](Node node) { return !node.is(kind); });
  return nodes;
}

/// The storage that an Assign reads, from left to right.
inline std::vector<Coord> operands_of(Op assign) {
  std::vector<Coord> operands = references(assign.get("value").expr());
  std::erase_if(operands, [](Coord operand) { return !operand.is_storage(); });
  return operands;
}

/// The innermost operation of a kind around `op`, in its body or its else. Empty if there is none.
inline Op enclosing(Op op, std::string_view kind) {
  Op outer = op.parent();
  while (outer && !outer.is(kind))
    outer = outer.parent();
  return outer;
}

/// The operation directly inside `owner` that is or contains `op`.
inline Op top_in(Op owner, Op op) {
  Op top = op;
  while (top && top.parent() != owner)
    top = top.parent();
  if (!top)
    fail("{} is not inside {}", op.text(), owner.text());
  return top;
}

/// The counter of the innermost loop around `op` that `index` depends on. Empty if there is none.
inline Coord loop_coordinate(Op op, Expr index) {
  const std::vector<Coord> roots = references(follow_edges(index));
  for (Op loop = enclosing(op, "ForLoop"); loop; loop = enclosing(loop, "ForLoop"))
    if (is_in(roots, loop.connection("counter")))
      return loop.connection("counter");
  return {};
}

/// The edge of a kind that defines a coordinate or, failing that, reads it. Empty if there is none.
inline Edge find_edge(Coord coordinate, std::string_view kind) {
  if (const Edge edge = coordinate.definition(); edge && edge.kind() == kind)
    return edge;
  for (const Edge edge : coordinate.uses())
    if (edge.kind() == kind)
      return edge;
  return {};
}

/// Follows Duplicate or View edges back to where they start.
inline Coord origin_of(Coord storage, std::string_view edge_kind) {
  for (Edge edge; (edge = storage.definition()) && edge.kind() == edge_kind;)
    storage = coordinate_of(edge.inputs().at(0));
  return storage;
}

/// Operations in the order in which they run. Fails unless every two of them are ordered.
inline std::vector<Op> in_total_order(const std::vector<Op>& ops) {
  std::vector<Op> sorted;
  for (const Op op : ops)
    sorted.insert(std::ranges::partition_point(
                      sorted, [&](Op other) { return order(other, op) == WS_BEFORE; }),
                  op);
  for (size_t i = 1; i < sorted.size(); ++i)
    if (order(sorted[i - 1], sorted[i]) != WS_BEFORE)
      fail("these operations are not ordered: {} and {}", sorted[i - 1].text(), sorted[i].text());
  if (sorted.empty())
    fail("there is no first or last of no operations");
  return sorted;
}

inline Op first_of(const std::vector<Op>& ops) { return in_total_order(ops).front(); }
inline Op last_of(const std::vector<Op>& ops) { return in_total_order(ops).back(); }

/// The regions of an operation that are not empty.
inline std::vector<Region> regions_of(Op op) {
  std::vector<Region> regions;
  if (detail::call<&ws_api::op_list>(op.context(), op.raw(), nullptr).count == 0)
    return regions;
  regions.push_back(op.body());
  if (op.is("Conditional"))
    regions.push_back(op.body(WS_ELSE));
  std::erase_if(regions, [](const Region& region) { return region.ops().empty(); });
  return regions;
}

/// Every region of the graph that is not empty, each before those inside it.
inline std::vector<Region> all_regions(Graph graph) {
  std::vector<Region> all;
  for (const Op op : graph.ops())
    for (const Region& region : regions_of(op))
      all.push_back(region);
  return all;
}

/// `op` and all that it contains, in program order.
inline std::vector<Op> with_descendants(Op op) {
  std::vector<Op> all = op.descendants();
  all.insert(all.begin(), op);
  return all;
}

inline std::vector<Op> with_descendants(const std::vector<Op>& ops) {
  std::vector<Op> all;
  for (const Op op : ops)
    for (const Op inner : with_descendants(op))
      all.push_back(inner);
  return all;
}

/// The storage that `op` itself is connected to or mentions.
inline std::vector<Coord> storage_of(Op op) {
  std::vector<Coord> found = op.mentions();
  std::erase_if(found, [](Coord coordinate) { return !coordinate.is_storage(); });
  return found;
}

/// The registers that `op` writes, if that is all it does. Else empty.
inline Coord result_of(Op op) {
  Coord result;
  if (op.is("Assign") || op.is("Reduce") || op.is("ReduceBlocks") || op.is("Shuffle"))
    result = op.connection("result");
  else if (op.is("Multiply") || op.is("TensorContraction"))
    result = op.connection("accumulator");
  else if (op.is("LoadTiled") || op.is("LoadLDSTile"))
    result = op.connection("tile");
  return result ? origin_of(result, "View") : result;
}

inline bool has_effect(Op op, Coord storage, bool writes) {
  const Coord registers = origin_of(storage, "View");
  return std::ranges::any_of(op.effects(), [&](const Effect& effect) {
    return effect.storage == registers && effect.writes == writes;
  });
}

// These three include all that `op` contains.
inline bool reads(Op op, Coord storage) { return has_effect(op, storage, false); }
inline bool writes(Op op, Coord storage) { return has_effect(op, storage, true); }
inline bool touches(Op op, const Effect& slots) {
  return std::ranges::any_of(op.effects(), [&](const Effect& own) { return own.overlaps(slots); });
}

/// The operations that name each piece of storage, in program order. A View counts as its origin.
inline std::map<Coord, std::vector<Op>> users_by_storage(Graph graph) {
  std::map<Coord, std::vector<Op>> users;
  for (const Op op : graph.ops())
    for (const Coord storage : storage_of(op))
      users[origin_of(storage, "View")].push_back(op);
  return users;
}

namespace detail {

/// The ids of some storage and of its views. Quick enough to ask of every operation in the graph.
class Names {
public:
  void add(Coord storage) {
    ids_.insert(std::ranges::lower_bound(ids_, storage.raw().id), storage.raw().id);
    for (const Edge edge : storage.uses())
      if (edge.kind() == "View")
        add(edge.outputs().at(0));
  }
  void remove(Coord name) { std::erase(ids_, name.raw().id); }

  /// One that `op` mentions, if any.
  Coord find_in(Op op) const {
    const ws_coords used = call<&ws_api::op_mentions>(op.context(), op.raw());
    for (const ws_coord one : std::span(used.items, used.count))
      if (std::ranges::binary_search(ids_, one.id))
        return {op.context(), one};
    return {};
  }

private:
  std::vector<uint64_t> ids_; ///< sorted
};

/// users_by_storage(), of just the storage that nothing outside `owner` names.
inline std::map<Coord, std::vector<Op>> users_only_in(Op owner) {
  const std::vector<Op> inside = owner.descendants();
  std::map<Coord, std::vector<Op>> users;
  for (const Op op : inside)
    for (const Coord storage : storage_of(op))
      users[origin_of(storage, "View")].push_back(op);
  Names names;
  for (const auto& [storage, ops] : users)
    names.add(storage);
  const std::vector<Op> all = Graph(owner.context()).ops();
  for (size_t i = 0; i < all.size(); i += all[i] == owner ? inside.size() + 1 : 1)
    while (const Coord name = names.find_in(all[i])) {
      names.remove(name);
      users.erase(origin_of(name, "View"));
    }
  return users;
}

} // namespace detail

/// One entry of users_by_storage(), for much less.
inline std::vector<Op> users_of(Coord storage) {
  detail::Names names;
  names.add(storage);
  std::vector<Op> users = Graph(storage.context()).ops();
  std::erase_if(users, [&](Op op) { return !names.find_in(op); });
  return users;
}

/// The storage whose contents never leave one iteration of `loop`: only the loop uses it, and a
/// write of all of it comes before every other use. An LDS store counts as filling its buffer.
inline std::set<Coord> private_storage(Op loop) {
  std::set<Coord> found;
  for (const auto& [storage, users] : detail::users_only_in(loop)) {
    const Op first = users.front();
    const auto is_partly_covered = [&](Coord tile) {
      return origin_of(tile, "View") == storage && open_dims(first, dims_of(tile)) != dims_of(tile);
    };
    if (storage.is("Tensor") || reads(first, storage) || (storage.is("LDS") && first.get("slot")) ||
        std::ranges::any_of(storage_of(first), is_partly_covered))
      continue;
    const bool is_dominant = std::ranges::all_of(users, [&](Op user) {
      return order(first.parent(), user) == WS_CONTAINS &&
             top_in(first.parent(), user).region() == first.region();
    });
    if (is_dominant)
      found.insert(storage);
  }
  return found;
}

} // namespace wavesmith
