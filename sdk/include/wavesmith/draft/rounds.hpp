// Persistent workgroups: only so many start, and each goes through its tiles in a fixed order.
#pragma once

#include <wavesmith/draft/grid.hpp>

namespace wavesmith {

inline bool has_plain_grid(Op kernel) {
  const std::vector<Coord> workgroups = workgroups_of(kernel);
  return workgroups.size() == 1 && kernel.get("grid").exprs() == std::vector{workgroups[0].size()};
}

struct Rounds {
  Op loop;       ///< around all that the kernel did
  Expr has_tile; ///< for a round, which may lie past the loop's end
  Expr rank;     ///< of a workgroup in its cluster
};

/// For a plain grid. At most `most` clusters start, and all workgroups of one take the same tiles.
/// The counter has room for rounds `ahead` of the last, or fixed sizes would prove that those have
/// tiles too.
inline Rounds take_tiles_in_turn(Op kernel, int64_t most, int64_t cluster, int64_t ahead = 0) {
  const Graph graph(kernel.context());
  const Expr all = kernel.get("grid").exprs().front();
  const Expr tiles = within(all, 0, INT32_MAX);
  const Coord old = workgroups_of(kernel).at(0);
  const Coord workgroup = graph.add_dimension("kept", minimum(tiles, most) * cluster, "Workgroup");
  const Coord round = graph.add_dimension("round", ceil_div(tiles, most) + ahead, "ForLoop");
  const Coord number = graph.add_dimension(old.name(), tiles);
  const Expr own = within(round * most + workgroup / cluster, 0, UINT32_MAX);
  graph.add_edge("Map", {number}, {own});
  replace_coordinate(old, number);
  kernel.set("grid", std::vector{workgroup.size()});

  // The launch would have been refused for its grid.
  const std::vector<Value> known = graph.root().get("requires").items();
  std::vector<Data> required(known.begin(), known.end());
  required.emplace_back(Fields{{"holds", less_equal(follow_edges(all), INT32_MAX)},
                               {"message", "these sizes make more than 2^31 tiles"}});
  graph.root().set("requires", required);

  set_order(kernel.body(), kernel.body().ops());
  const Op loop = wrap_in_loop(kernel.body().ops(), round);
  loop.set("end", ceil_div(within(tiles - workgroup / cluster, 0, INT32_MAX), most));
  return {loop, less(own, tiles), workgroup % cluster};
}

} // namespace wavesmith
