#include "core/verify/scope.hpp"

#include "core/expr/expr.hpp"
#include "core/graph/tiles.hpp"

#include <wavesmith/find.hpp>
#include <wavesmith/tiles.hpp>

namespace wavesmith::core {

void OperationScope::check_bindings() {
  const BoundDims at(store_, op_.raw());
  for (const char* name : at.names()) {
    const ws_coord dimension = store_.coordinates.find(name);
    const CoordData* data = store_.coordinates.find(dimension);
    if (data == nullptr || !data->kind->is_dimension || data->definition.id != 0)
      fail("`at` binds root dimensions, and {} is not one", name);
    if (store_.exprs[at[dimension]].node.type != WS_I64)
      fail("`at` must bind {} to an index", name);
  }
}

void OperationScope::cover(Coord tile) {
  if (store_.coordinates[tile.raw()].is("MacroTile"))
    macro_tile_ = tile;
  const BoundDims at(store_, op_.raw());
  for (const Coord dimension : extent_of(store_, tile.raw())) {
    const ws_expr bound = at[dimension.raw()];
    if (bound.id == 0) {
      covered_.push_back(dimension);
      continue;
    }
    const ws_facts value = facts(store_, bound);
    if (value.max < 0 || value.min >= facts(store_, store_.size_of(dimension.raw())).max)
      fail("`at` puts %{} outside its size", dimension.name());
    if (store_.exprs[bound].leaves != 0)
      check_scope({&store_, follow_edges(store_, bound)}, false);
  }
}

void OperationScope::check_scope(Expr resolved, bool may_read_tiles) {
  for (const ws_coord raw : store_.exprs.references(resolved.raw())) {
    const Coord used(&store_, raw);
    const CoordData& data = store_.coordinates[raw];
    if (data.is("LDS"))
      fail("%{} is memory, which only loads can read", used.name());
    if (data.is("Tensor"))
      check_lookups(resolved);
    if (!may_read_tiles && (data.is("WaveTile") || data.is("MacroTile")))
      fail("only an Assign, a Reduce or the index of a store can read the tile %{}", used.name());
    if (macro_tile_ && (data.is("Lane") || data.is("Wavefront") || data.is("Variable")) &&
        Expr(used).time() > WS_WORKGROUP)
      fail("%{} varies per {}, but the workgroup as a whole holds the MacroTile %{}", used.name(),
           time_names.at(Expr(used).time()), macro_tile_.name());
    if (data.is("Wavefront") && !counts_waves_here(used))
      fail("the size of %{} must be the kernel's number of waves", used.name());
    if ((data.is("Dimension") || data.is("ForLoop") || data.is("Unroll")) &&
        !is_in(covered_, used) && !is_counted(used))
      fail("%{} has no value here: no loop counts it, `at` does not bind it, and it is not a "
           "dimension of the tile",
           used.name());
  }
}

void OperationScope::check_lookups(Expr expr) {
  if (!with_lookups_checked_.insert(expr).second)
    return;
  if (const Coord used = coordinate_of(expr); used && used.is("Tensor"))
    fail("%{} is memory, which only loads and lookups can read", used.name());
  const bool is_lookup = expr.opcode() == WS_LOOKUP;
  if (is_lookup && !coordinate_of(expr.operand(0)).is("Tensor"))
    fail("a lookup reads a Tensor, unlike {}", expr.text());
  for (size_t i = is_lookup ? 1 : 0; i < expr.node().arity; ++i)
    check_lookups(expr.operand(i));
}

/// The first waves of a kernel with roles may be counted by themselves.
bool OperationScope::counts_waves_here(Coord wave) const {
  const int64_t waves = static_size(store_, wave);
  for (const OpData* inner = &data_; inner->parent != nullptr; inner = inner->parent)
    if (store_.attribute(inner->parent->attributes, "waves").integer_or(0) == waves &&
        inner->region.branch == WS_BODY)
      return true;
  return false;
}

bool OperationScope::is_counted(Coord dimension) const {
  for (const OpData* outer = data_.parent; outer != nullptr; outer = outer->parent)
    if (outer->is("ForLoop") && outer->connection("counter").id == dimension.raw().id)
      return true;
  return false;
}

bool OperationScope::is_open(Coord dimension) const {
  return !BoundDims(store_, op_.raw()).has(dimension.raw()) && !is_counted(dimension);
}

void OperationScope::check_index(const char* key, ws_time latest) {
  const ws_value value = data_.attributes.spelled(key);
  if (value.id == 0)
    return;
  const ws_value_node& node = store_.values[value];
  for (const ws_value item :
       node.kind == WS_VALUE_LIST ? std::span(node.items, node.count) : std::span(&value, 1)) {
    const ws_expr resolved = resolve(store_, op_.raw(), store_.expr_in(item));
    check_scope({&store_, resolved}, false);
    if (const ws_time time = facts(store_, resolved).time; time > latest)
      fail("`{}` must be known per {}, but varies per {}", key, time_names.at(latest),
           time_names.at(time));
  }
}

} // namespace wavesmith::core
