#include "bypass.hpp"

#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/fetching.hpp>

namespace wavesmith::staging {

namespace {

/// The counters of the loops between a load and the loop over the steps, the outermost first.
std::vector<Coord> inner_counters(Op load, Op loop) {
  std::vector<Coord> counters;
  for (Op inner = load.parent(); inner != loop; inner = inner.parent())
    counters.insert(counters.begin(), inner.connection("counter"));
  return counters;
}

} // namespace

bool is_in_lane_order(Op load) {
  constexpr int64_t most_bits = 128;
  constexpr int64_t most_copies = 2;
  const Footprint footprint(load);
  const Coord lane = lane_of(Graph(load.context()));
  const int64_t each = footprint.bits_to(lane, 1);
  for (int64_t number = 1; number < lane.static_size(); ++number)
    if (each <= 0 || each > most_bits || footprint.bits_to(lane, number) != each * number)
      return false;
  const Coord wave = wave_of(enclosing(load, "Kernel"));
  int64_t copies = 0;
  for (int64_t number = 0; number < wave.static_size(); ++number)
    copies += footprint.bits_to(wave, number) == 0 ? 1 : 0;
  return copies * each <= most_copies * most_bits;
}

void load_whole_step(Op load, Op loop) {
  const Graph graph(load.context());
  const Coord tile = load.connection("tile");
  std::vector<Coord> dims = dims_of(tile);
  Bindings which;
  for (const Coord counter : inner_counters(load, loop)) {
    if (is_in(dims, counter) || std::ranges::none_of(tile.get("layout").exprs(), [&](Expr entry) {
          return mentions(entry, counter);
        }))
      continue;
    const Coord dim = graph.add_dimension(counter.name(), counter.size(), "Unroll");
    dims.insert(dims.begin() + std::ssize(which), dim);
    which.emplace_back(dim, counter);
  }
  std::vector<Expr> layout = tile.get("layout").exprs();
  for (Expr& entry : layout)
    for (const auto& [dim, counter] : which)
      entry = substitute(entry, {{coordinate_of(counter), dim}});
  tile.set("dims", dims).set("layout", layout);
  bool is_operand = false;
  for (const Op user : without(loop.descendants(), {load}))
    if (is_in(storage_of(user), tile)) {
      reindex(user, which);
      is_operand = is_operand || user.connection("a") == tile || user.connection("b") == tile;
    }
  insert_before(top_in(loop, load), copy_of(load, loop.body()));
  // The dims that make a vector in memory come last, unless an instruction needs its own there.
  const Footprint footprint(load);
  if (!is_operand) {
    std::ranges::stable_sort(dims, std::greater(), [&](Coord dim) {
      return dim.static_size() == 1 ? INT64_MAX : footprint.bits_to(dim, 1);
    });
    tile.set("dims", dims);
  }
  purge(load);
}

} // namespace wavesmith::staging
