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

/// Walks forward from a load along every path, until the tile's elements are overwritten.
class ValueWalk {
public:
  explicit ValueWalk(Op load) : result_{load}, value_(written_by(load)) {}

  StagedLoad run() {
    bool survives = true;
    for (Op op = result_.load; survives && !op.is("Kernel"); op = op.parent()) {
      const std::vector<Op> siblings = op.region().ops();
      survives = through({std::ranges::find(siblings, op) + 1, siblings.end()});
      if (survives && op.parent().is("ForLoop"))
        through(siblings); // round the back edge
    }
    return result_;
  }

private:
  static Effect written_by(Op load) {
    for (const Effect& effect : load.effects())
      if (effect.writes)
        return effect;
    fail("{} writes nothing", load.text());
  }

  /// Whether the value may still be there afterwards.
  bool through(const std::vector<Op>& ops) {
    return std::ranges::all_of(ops, [&](Op op) { return through(op); });
  }

  bool through(Op op) {
    if (op.is("ForLoop")) {
      through(op.body().ops());
      return true; // it may not run at all
    }
    if (op.is("Conditional")) {
      const bool through_body = through(op.body().ops());
      return through(op.body(WS_ELSE).ops()) || through_body;
    }
    bool survives = true;
    for (const Effect& effect : op.effects()) {
      if (!effect.writes && effect.overlaps(value_))
        add_once(op.is("StoreLDSTile") ? result_.stores : result_.other_readers, op);
      if (effect.writes && overwrites(op, effect))
        survives = false;
    }
    return survives;
  }

  /// An effect is only a bound where an index is not constant, so compare the indices themselves.
  bool overwrites(Op op, const Effect& effect) const {
    const Coord tile = result_.load.connection("tile");
    return effect.storage == value_.storage && effect.count >= value_.count &&
           (open_dims(op, dims_of(tile)) == dims_of(tile) ||
            position_in(op, tile) == position_in(result_.load, tile));
  }

  StagedLoad result_;
  Effect value_;
};

} // namespace detail

/// What reads the value of one LoadTiled: in its own iteration, in the next, or after the loop.
inline StagedLoad follow_load(Op load) { return detail::ValueWalk(load).run(); }

/// Every LoadTiled whose value reaches an LDS store, in program order.
inline std::vector<StagedLoad> staged_loads(Graph graph) {
  std::vector<StagedLoad> found;
  for (const Op load : graph.ops("LoadTiled"))
    if (StagedLoad staged = follow_load(load); !staged.stores.empty())
      found.push_back(std::move(staged));
  return found;
}

} // namespace wavesmith
