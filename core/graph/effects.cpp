#include "core/graph/effects.hpp"

#include "core/expr/expr.hpp"
#include "core/graph/tiles.hpp"
#include "core/limits.hpp"

#include <wavesmith/tiles.hpp>

#include <boost/container/small_vector.hpp>

#include <tuple>

namespace wavesmith::core {

namespace {

/// The storage whose registers a View shares.
ws_coord viewed(Store& store, ws_coord tile) {
  while (true) {
    const ws_edge edge = store.coordinates[tile].definition;
    if (edge.id == 0 || !store.coordinates[edge].is("View"))
      return tile;
    tile = store.exprs[store.coordinates[edge].inputs[0]].node.coordinate;
  }
}

int64_t slot_count(Store& store, ws_coord lds) {
  return store.attribute(lds, "slots").integer_or(1);
}

/// The smallest run of elements that holds all that the operation may touch.
ws_effect tile_effect(Store& store, Op op, Coord tile, bool writes) {
  const BoundDims at(store, op.raw());
  int64_t first = 0;
  int64_t last = 0;
  checked_elements(tile);
  for (const Coord dim : extent_of(store, tile.raw())) {
    const int64_t size = static_size(store, dim);
    const Expr bound(&store, at[dim.raw()]);
    const std::optional<int64_t> digit = bound ? bound.constant() : std::nullopt;
    if (digit && (*digit < 0 || *digit >= size))
      fail("`at` puts %{} outside its size", dim.name());
    first = first * size + digit.value_or(0);
    last = last * size + digit.value_or(size - 1);
  }
  const int64_t width = store.attribute(op.raw(), "width").integer_or(1);
  if (width < 1 || width > limits::slots)
    fail("`width` must lie between 1 and {}", limits::slots);
  return {viewed(store, tile.raw()), first, (last - first) / width * width + width, writes};
}

ws_effect storage_effect(Store& store, ws_op raw, ws_coord storage, bool writes) {
  const Op op(&store, raw);
  const CoordData& data = store.coordinates[storage];
  if (data.is("WaveTile"))
    return tile_effect(store, op, {&store, storage}, writes);
  if (!data.is("LDS"))
    return {storage, 0, 1, writes};
  if (!op.get("slot") && store.control[raw].kind->has(Trait::access))
    return {storage, 0, 1, writes};
  if (const auto slot = op.get("slot") ? op.resolve("slot").constant() : std::nullopt)
    return {storage, *slot, 1, writes};
  return {storage, 0, slot_count(store, storage), writes};
}

void add_own_effects(Store& store, ws_op op, std::vector<ws_effect>& found) {
  const OpData& data = store.control[op];
  for (const auto& [key, value] : data.attributes.entries())
    store.visit_exprs(value, [&](ws_expr expr) {
      for (const ws_coord operand : store.exprs.references(expr))
        if (store.coordinates[operand].is_register())
          found.push_back(storage_effect(store, op, operand, false));
    });
  for (size_t i = 0; i < data.connections.size(); ++i) {
    const Role& role = data.kind->roles[i];
    if (role.reads && data.connections[i].id != 0)
      found.push_back(storage_effect(store, op, data.connections[i], false));
    if (role.writes && data.connections[i].id != 0)
      found.push_back(storage_effect(store, op, data.connections[i], true));
  }
  // Other waves write on the far side of a barrier, so no LDS access may cross one.
  if (data.kind->has(Trait::fences_lds))
    for (const ws_coord lds : store.coordinates.list("LDS"))
      found.push_back({lds, 0, slot_count(store, lds), 1});
}

/// Joins runs that touch, and puts reads before writes.
void merge(std::vector<ws_effect>& list) {
  std::ranges::sort(list, {}, [](const ws_effect& effect) {
    return std::tuple(effect.writes, effect.storage.id, effect.first);
  });
  size_t kept = 0;
  for (const ws_effect& next : list) {
    ws_effect* last = kept == 0 ? nullptr : &list[kept - 1];
    if (last != nullptr && last->writes == next.writes && last->storage.id == next.storage.id &&
        next.first <= last->first + last->count)
      last->count = std::max(last->count, next.first + next.count - last->first);
    else
      list[kept++] = next;
  }
  list.resize(kept);
}

/// Follows the last writer and the readers of every slot through a region.
class DependenceScan {
public:
  explicit DependenceScan(Store& store) : store_(store) {}

  void visit(ws_op op, uint32_t iteration) {
    const Use use{op, iteration};
    first_of_op_ = found_.size();
    for (const ws_effect& effect : effects(store_, op)) {
      std::vector<Slot>& slots = slots_[effect.storage.id];
      slots.resize(std::max<size_t>(slots.size(), effect.first + effect.count));
      for (Slot& slot : std::span(slots).subspan(effect.first, effect.count)) {
        depend(slot.writer, true, use, effect);
        if (effect.writes == 0) {
          slot.readers.push_back(use);
          continue;
        }
        for (const Use& reader : slot.readers)
          depend(reader, false, use, effect);
        slot.readers.clear();
        slot.writer = use;
      }
    }
  }

  std::vector<ws_dependence> take() { return std::move(found_); }

private:
  struct Use {
    ws_op op;
    uint32_t iteration;
  };
  struct Slot {
    Use writer{};
    boost::container::small_vector<Use, 2> readers;
  };

  void depend(Use earlier, bool earlier_writes, Use later, const ws_effect& effect) {
    // The second time round, only what crosses the back edge is new.
    if (earlier.op.id == 0 || earlier.iteration != 0 ||
        (earlier.op.id == later.op.id && later.iteration == 0))
      return;
    const auto known = [&](const ws_dependence& other) {
      return other.earlier.id == earlier.op.id && other.storage.id == effect.storage.id &&
             (other.earlier_writes != 0) == earlier_writes && other.later_writes == effect.writes;
    };
    if (std::none_of(found_.rbegin(), found_.rend() - first_of_op_, known))
      found_.push_back(
          {earlier.op, later.op, effect.storage, earlier_writes, effect.writes, later.iteration});
  }

  Store& store_;
  std::unordered_map<uint64_t, std::vector<Slot>> slots_;
  std::vector<ws_dependence> found_;
  size_t first_of_op_ = 0;
};

template <class Result, class Compute>
const Result& refreshed(Store& store, ws_op op, Cached<Result>& cache, const Compute& compute) {
  const uint64_t revision = store.control[op].inside_changed_at;
  if (cache.revision != revision || cache.epoch != store.coordinates.epoch())
    cache = {compute(), revision, store.coordinates.epoch()};
  return cache.result;
}

} // namespace

const std::vector<ws_coord>& mentions(Store& store, ws_op op) {
  OpData& data = store.control[op];
  std::vector<ws_coord>& found = data.mentions.result;
  if (std::exchange(data.mentions.revision, data.changed_at) == data.changed_at)
    return found;
  boost::container::small_vector<ws_coord, 32> all;
  const auto add = [&](ws_coord coordinate) {
    if (coordinate.id != 0 && std::ranges::find(all, coordinate.id, &ws_coord::id) == all.end())
      all.push_back(coordinate);
  };
  std::ranges::for_each(data.connections, add);
  for (const auto& [key, value] : data.attributes.entries())
    store.visit_exprs(value,
                      [&](ws_expr x) { std::ranges::for_each(store.exprs.references(x), add); });
  found.assign(all.begin(), all.end());
  return found;
}

const std::vector<ws_effect>& effects(Store& store, ws_op op) {
  OpData& data = store.control[op];
  return refreshed(store, op, data.effects, [&] {
    std::vector<ws_effect> found;
    found.reserve(data.connections.size() + 1);
    add_own_effects(store, op, found);
    // A plugin may ask this of a graph that the verifier has not seen.
    for (const ws_effect& effect : found)
      if (effect.first < 0 || effect.count < 1 || effect.count > limits::slots - effect.first)
        fail("an operation uses {} slots of {}, from slot {} on", effect.count,
             store.coordinates[effect.storage].spelling, effect.first);
    for (ws_branch branch = 0; branch < data.regions.size(); ++branch)
      for (const ws_op inner : store.control.sorted({op, branch})) {
        const std::vector<ws_effect>& more = effects(store, inner);
        found.insert(found.end(), more.begin(), more.end());
      }
    merge(found);
    return found;
  });
}

const std::vector<ws_dependence>& dependences(Store& store, ws_region region) {
  return refreshed(store, region.owner, store.control[region].dependences, [&] {
    DependenceScan scan(store);
    const uint32_t iterations = store.control[region.owner].is("ForLoop") ? 2 : 1;
    for (uint32_t iteration = 0; iteration < iterations; ++iteration)
      for (const ws_op op : store.control.sorted(region))
        scan.visit(op, iteration);
    return scan.take();
  });
}

} // namespace wavesmith::core
