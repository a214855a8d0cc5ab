#include "bypass.hpp"

#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/fetching.hpp>
#include <wavesmith/draft/vectors.hpp>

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
  const Footprint footprint(load);
  const Coord lane = lane_of(Graph(load.context()));
  const int64_t each = footprint.bits_to(lane, 1);
  for (int64_t number = 1; number < lane.static_size(); ++number)
    if (each <= 0 || each > most_bits || footprint.bits_to(lane, number) != each * number)
      return false;
  return true;
}

int64_t sharers_of(Op load) {
  const Footprint footprint(load);
  const Coord wave = wave_of(enclosing(load, "Kernel"));
  int64_t copies = 0;
  for (int64_t number = 0; number < wave.static_size(); ++number)
    copies += footprint.bits_to(wave, number) == 0 ? 1 : 0;
  return copies;
}

Op load_whole_step(Op load, Op loop) {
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
  // A layout could not say that the new dims follow the loops, so the tile does without.
  Substitution layout;
  for (size_t i = 0; i < axes_of(tile).size(); ++i)
    layout.emplace_back(axes_of(tile)[i], tile.get("layout").exprs()[i]);
  rewrite_exprs(load, [&](Expr entry) {
    entry = with_roots(entry, layout);
    for (const auto& [dim, counter] : which)
      entry = substitute(entry, {{coordinate_of(counter), dim}});
    return entry;
  });
  tile.set("dims", dims).set("axes", Value()).set("layout", Value());
  bool is_operand = false;
  for (const Op user : without(loop.descendants(), {load}))
    if (is_in(storage_of(user), tile)) {
      rewrite_exprs(user, [&](Expr entry) {
        return result_of(user) == tile ? with_roots(entry, layout) : entry;
      });
      reindex(user, which);
      is_operand = is_operand || user.connection("a") == tile || user.connection("b") == tile;
    }
  const std::vector<Op> reads = of_kind(loop.body().ops(), "LoadLDSTile");
  const Op whole = copy_of(load, loop.body());
  const Op top = top_in(loop, load);
  insert_before(!reads.empty() && order(reads.front(), top) == WS_BEFORE ? reads.front() : top,
                whole);
  // The dims that make a vector in memory come last, unless an instruction needs its own there.
  const Footprint footprint(load);
  if (!is_operand) {
    std::ranges::stable_sort(dims, std::greater(), [&](Coord dim) {
      return dim.static_size() == 1 ? INT64_MAX : footprint.bits_to(dim, 1);
    });
    tile.set("dims", dims);
  }
  purge(load);
  return whole;
}

void hand_on_at_once(Op load) {
  const Coord tile = load.connection("tile");
  const Coord landing =
      Graph(load.context()).add_coordinate("WaveTile", tile.name(), fields_of(tile.attributes()));
  insert_after(load.connect("tile", landing), add_assign(load.region(), tile, landing));
}

void share_through_lds(Op load, bool may_be_direct) {
  const Graph graph(load.context());
  const Coord tile = load.connection("tile");
  const Coord lane = lane_of(graph);
  const Edge waves = find_edge(wave_of(enclosing(load, "Kernel")), "Flatten");
  const int64_t width = widest_access(load).width;
  if (!waves || waves.outputs().size() != 2 || width < group_size(tile.type()))
    return;
  std::vector<Expr> index = load.get("index").exprs();
  const bool by_first =
      std::ranges::any_of(index, [&](Expr entry) { return mentions(entry, waves.outputs()[0]); });
  const Coord group = waves.outputs()[by_first ? 0 : 1];
  const Coord sharer = waves.outputs()[by_first ? 1 : 0];
  const std::vector<Coord> dims = dims_of(tile);
  const int64_t vectors = element_count(dims) / width;
  const auto position = [&](Expr element) {
    return ((group * vectors + element / width) * lane.size() + lane) * width + element % width;
  };

  const std::string name = load.connection("tensor").name();
  const Coord round =
      graph.add_dimension(name + "_round", ceil_div(vectors, sharer.static_size()), "Unroll");
  const Coord element = graph.add_dimension(name + "_element", width, "Unroll");
  const Expr fetched = (round * sharer.size() + sharer) % vectors * width + element;
  Substitution digits;
  Expr own = graph.integer(0);
  int64_t below = element_count(dims);
  for (const Coord dim : dims) {
    below /= dim.static_size();
    digits.emplace_back(dim, fetched / below % dim.size());
    own = own + dim * below;
  }
  for (Expr& entry : index)
    entry = substitute(entry, digits);
  const Coord staged =
      graph.add_coordinate("WaveTile", name + "_stage", fields_of(tile.attributes()))
          .set("dims", std::vector{round, element});
  const Coord lds = graph.add_coordinate(
      "LDS", name + "_lds",
      {{"type", tile.get("type")},
       {"size", group.static_size() * lane.static_size() * element_count(dims)},
       {"sized_by", tile.get("sized_by")}});
  const auto add_lds_access = [&](const char* kind, Coord registers, Expr number) {
    return load.region()
        .add(kind, {{"position", position(number)}, {"width", width}})
        .connect("tile", registers)
        .connect("lds", lds);
  };
  const Op last = load.region().ops().back();
  const Op store = add_lds_access("StoreLDSTile", staged, fetched);
  insert_after(load.connect("tile", staged).set("index", index), store);
  if (may_be_direct && vectors % sharer.static_size() == 0 &&
      Vectors(load, width).suit_tensor(true) &&
      is_in(Target(graph)["global"]["direct_to_lds_bytes"].integers(),
            bytes_of(tile.type(), width)))
    staged.set("direct", true);
  // After all that fills LDS, so that one barrier serves.
  insert_before(last, add_lds_access("LoadLDSTile", tile, own));
}

} // namespace wavesmith::staging
