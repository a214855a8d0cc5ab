// Pairing the loads of a tile with the LDS stores that their values reach.
#pragma once

#include <wavesmith/find.hpp>

namespace wavesmith {

struct StagedLoad {
  Op load;
  std::vector<Op> stores;        ///< each StoreLDSTile that may see the loaded value
  std::vector<Op> other_readers; ///< anything else that may
};

namespace detail {

/// Whether some path gets through all of `ops`.
template <class Visit> bool walk_through(const std::vector<Op>& ops, const Visit& visit) {
  return std::ranges::all_of(ops, [&](Op op) {
    if (op.is("ForLoop")) {
      walk_through(op.body().ops(), visit);
      return true; // it may not run at all
    }
    if (!op.is("Conditional"))
      return visit(op);
    const bool through_body = walk_through(op.body().ops(), visit);
    return walk_through(op.body(WS_ELSE).ops(), visit) || through_body;
  });
}

} // namespace detail

/// Calls `visit(Op)` along every path onward from `start`, round back edges too. A path ends where
/// it returns false.
template <class Visit> void walk_forward(Op start, const Visit& visit) {
  bool goes_on = true;
  for (Op op = start; goes_on && !op.is("Kernel"); op = op.parent()) {
    const std::vector<Op> siblings = op.region().ops();
    goes_on = detail::walk_through({std::ranges::find(siblings, op) + 1, siblings.end()}, visit);
    if (goes_on && op.parent().is("ForLoop"))
      detail::walk_through(siblings, visit);
  }
}

/// What goes on to read the elements that an access or an Assign touches in its tile, until they
/// are replaced: in its own iteration, in the next, or after the loop.
inline StagedLoad follow_load(Op load) {
  const Coord tile = load.connection(load.is("Assign") ? "result" : "tile");
  const std::vector<Effect> effects = load.effects();
  const Effect value = *std::ranges::find(effects, origin_of(tile, "View"), &Effect::storage);
  // An effect is only a bound where an index is not constant, so compare the indices themselves.
  const auto replaces = [&](Op op, const Effect& effect) {
    return effect.writes && effect.storage == value.storage && effect.count >= value.count &&
           (open_dims(op, dims_of(tile)) == dims_of(tile) ||
            position_in(op, tile) == position_in(load, tile));
  };
  StagedLoad staged{load};
  walk_forward(load, [&](Op op) {
    bool survives = true;
    for (const Effect& effect : op.effects()) {
      if (!effect.writes && effect.overlaps(value))
        add_once(op.is("StoreLDSTile") ? staged.stores : staged.other_readers, op);
      survives = survives && !replaces(op, effect);
    }
    return survives;
  });
  return staged;
}

/// Every LoadTiled whose value reaches an LDS store, in program order.
inline std::vector<StagedLoad> staged_loads(Graph graph) {
  std::vector<StagedLoad> found;
  for (const Op load : graph.ops("LoadTiled"))
    if (StagedLoad staged = follow_load(load); !staged.stores.empty())
      found.push_back(std::move(staged));
  return found;
}

} // namespace wavesmith
