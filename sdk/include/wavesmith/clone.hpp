// Copying operations, with fresh storage and new indices.
#pragma once

#include <wavesmith/rewire.hpp>

#include <functional>

namespace wavesmith {

inline Fields fields_of(Value table) {
  Fields fields;
  for (const auto& [key, value] : table.entries())
    fields.emplace_back(key, value);
  return fields;
}

namespace detail {

/// Whether the meaning of `op` itself depends on a root dimension.
inline bool depends_on(Op op, Coord dimension) {
  bool found = false;
  for (const auto& [key, value] : op.attributes().entries())
    if (key != "at")
      visit_exprs(value,
                  [&](Expr expr) { found = found || mentions(op.resolve(expr), dimension); });
  for (const Coord storage : storage_of(op))
    found = found || is_in(dims_of(storage), dimension);
  return found;
}

} // namespace detail

/// Makes `op` itself see new values for some roots, as in another iteration of a loop.
inline void reindex(Op op, const Bindings& values) {
  Bindings bindings = bindings_of(op);
  const Substitution substitution = as_substitution(values);
  for (auto& [dimension, value] : bindings)
    value = substitute(follow_edges(value), substitution);
  const Value at = op.get("at");
  for (const auto& [dimension, value] : values)
    if (!at["%" + dimension.name()] && detail::depends_on(op, dimension))
      bindings.emplace_back(dimension, value);
  set_bindings(op, bindings);
}

/// A new operation like `op`, without its regions' contents and its Sequence edges.
inline Op copy_of(Op op, const Region& region) {
  const Op copy = region.add(detail::c_string(op.kind()));
  for (const auto& [key, value] : op.attributes().entries())
    copy.set(detail::c_string(key), value);
  for (const auto& [role, coordinate] : op.connections())
    copy.connect(role, coordinate);
  return copy;
}

/// Copies operations. All the copies that one Cloner makes share their fresh storage.
class Cloner {
public:
  /// Storage for which `keep_shared` is true stays the original's, as tensors always do. It is
  /// asked about the origin of a View.
  explicit Cloner(std::function<bool(Coord)> keep_shared = {})
      : keep_shared_(std::move(keep_shared)) {}

  /// Only this storage is fresh.
  static Cloner with_fresh(const std::set<Coord>& fresh) {
    return Cloner([fresh](Coord storage) { return !fresh.contains(storage); });
  }

  /// The copy is not yet ordered within `region`.
  Op clone(Op op, const Region& region, const Bindings& values = {}) {
    const Op copy = copy_of(op, region);
    for (const Coord storage : storage_of(op))
      storage_for(storage);
    rename_in(copy, storage_);
    reindex(copy, values);
    for (const Region& inner : regions_of(op))
      clone(inner.ops(), copy.body(inner.branch()), values);
    return copy;
  }

  /// Operations of one region, with the Sequence edges among them.
  std::vector<Op> clone(const std::vector<Op>& ops, const Region& region,
                        const Bindings& values = {}) {
    std::map<Op, Op> copy_by_original;
    std::vector<Op> copies;
    for (const Op op : ops) {
      copies.push_back(clone(op, region, values));
      copy_by_original.emplace(op, copies.back());
    }
    for (const auto& [op, copy] : copy_by_original)
      for (const Op earlier : op.predecessors())
        if (copy_by_original.contains(earlier))
          link(copy_by_original.at(earlier), copy);
    return copies;
  }

  /// What the copies use in place of `storage`.
  Coord storage_for(Coord storage) {
    const Coord origin = origin_of(storage, "View");
    if (origin.is("Tensor") || (keep_shared_ && keep_shared_(origin)))
      return storage;
    if (!storage_.contains(origin)) {
      const Graph graph(storage.context());
      graph.add_edge("Duplicate", {copy_with_views(origin)}, {origin_of(origin, "Duplicate")});
    }
    return storage_.at(storage);
  }

private:
  Coord copy_with_views(Coord storage) {
    const Graph graph(storage.context());
    const Coord copy = graph.add_coordinate(std::string(storage.kind()).c_str(), storage.name(),
                                            fields_of(storage.attributes()));
    storage_.emplace(storage, copy);
    for (const Edge edge : storage.uses())
      if (edge.kind() == "View")
        graph.add_edge("View", {copy_with_views(edge.outputs().at(0))}, {copy});
    return copy;
  }

  std::function<bool(Coord)> keep_shared_;
  std::map<Coord, Coord> storage_;
};

} // namespace wavesmith
