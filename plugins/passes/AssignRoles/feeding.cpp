#include "feeding.hpp"

#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/draft/tiling.hpp>

namespace wavesmith::roles {

namespace {

/// Each workgroup of a cluster copies some rows for all.
void share_in_cluster(Op copy, const Feeders& feeders) {
  const Graph graph(copy.context());
  Axes axes = coordinates_of(copy.get("axes"));
  const int64_t each = axes[0].static_size() / feeders.ranks.static_size();
  if (wavesmith::detail::depends_on(copy, feeders.ranks) || each % 8 != 0)
    return;
  const Coord rows = graph.add_dimension(axes[0].name(), each);
  std::vector<Expr> index = copy.get("index").exprs();
  for (Expr& entry : index)
    entry = substitute(entry, {{axes[0], feeders.rank * each + rows}});
  copy.set("index", index)
      .set("position", copy.get("position").expr() + feeders.rank * each * axes[1].size())
      .set("axes", Axes{rows, axes[1]})
      .set("everywhere", true);
}

/// Of what a copy takes at one place in its box, into a tile of its own.
Op load_element(const char* kind, Op copy, const Region& region, const Substitution& place) {
  const Graph graph(copy.context());
  const Coord lds = copy.connection("lds");
  const Axes one{graph.add_dimension("element", 1, "Unroll")};
  const Coord tile = graph.add_coordinate("WaveTile", stem(lds) + "_stage",
                                          {{"type", lds.get("type")}, {"dims", one}});
  std::vector<Expr> index = copy.get("index").exprs();
  for (Expr& entry : index)
    entry = substitute(entry, place);
  const Op load = add_access(region, kind, tile, copy.connection("tensor"), index);
  return copy.get("valid") ? load.set("valid", substitute(copy.get("valid").expr(), place)) : load;
}

/// Element by element, with neighbouring lanes on neighbours in memory.
Op copy_through_registers(Op copy, const Region& region, const Feeders& feeders) {
  constexpr int64_t in_flight = 16;
  const Graph graph(copy.context());
  const Coord lds = copy.connection("lds");
  const Axes axes = coordinates_of(copy.get("axes"));
  const Coord lane = lane_of(graph);
  const int64_t pitch = axes[1].static_size();
  const int64_t threads = feeders.count * lane.static_size();
  const int64_t rounds = element_count(axes) / threads;
  const int64_t count = std::gcd(rounds, in_flight);
  const Coord batch = graph.add_dimension("batch", rounds / count, "ForLoop");
  const Expr thread = feeders.wave * lane.size() + lane;
  Ops loads;
  Ops stores;
  // With a tile for each round, all of them share their lanes' offsets.
  for (int64_t round = 0; round < count; ++round) {
    const Expr row = (batch * count + round) * (threads / pitch) + thread / pitch;
    loads.push_back(
        load_element("LoadTiled", copy, region, {{axes[0], row}, {axes[1], thread % pitch}}));
    const Expr position = copy.get("position").expr() + swizzled(lds, row, thread % pitch);
    stores.push_back(
        region.add("StoreLDSTile", {{"position", position}, {"slot", copy.get("slot")}})
            .connect("tile", result_of(loads.back()))
            .connect("lds", lds));
  }
  chain(joined(loads, stores));
  return wrap_in_loop(joined(loads, stores), batch).set("tail", true);
}

/// Each lane loads elements of a copy's one row, straight into LDS. The first wave has enough to do
/// with the tile copies, so the others take these loads in turn.
void copy_by_lanes(const Ops& copies, Op first_tile_copy, const Feeders& feeders) {
  const Graph graph(first_tile_copy.context());
  const Coord lane = lane_of(graph);
  int64_t count = 0;
  std::map<int64_t, Ops> by_wave;
  for (const Op copy : copies) {
    const Coord lds = copy.connection("lds");
    const Axes axes = coordinates_of(copy.get("axes"));
    for (int64_t first = 0; first < axes[1].static_size(); first += lane.static_size()) {
      const Op load = load_element("LoadTileDirect2LDS", copy, copy.region(),
                                   {{axes[0], graph.integer(0)}, {axes[1], first + lane}});
      load.connect("lds", lds).set("slot", copy.get("slot")).set("position", first + lane);
      add_condition(load, less(first + lane, axes[1].size()));
      by_wave[1 + count++ % (feeders.count - 1)].push_back(load);
    }
    purge(copy);
  }
  for (const auto& [wave, loads] : by_wave) {
    for (const Op load : loads)
      insert_before(first_tile_copy, load);
    wrap(loads, "Conditional", {{"condition", equal(feeders.wave, wave)}});
  }
}

} // namespace

Expr suits_hardware(const Ops& copies) {
  const Graph graph(copies.front().context());
  Expr all = graph.boolean(true);
  for (const Op copy : copies)
    if (is_tile_copy(copy))
      all = all & (box_of(copy) ? has_aligned_rows(copy.connection("tensor"), box_alignment)
                                : graph.boolean(false));
  return all;
}

void keep_only_copies(const Ops& ops) {
  const Ops all = with_descendants(ops);
  std::set<Op> needed;
  std::vector<Coord> values;
  for (size_t before = SIZE_MAX; needed.size() != std::exchange(before, needed.size());)
    for (const Op op : std::views::reverse(all)) {
      const bool is_needed = op.is("CopyToLDS") || needed.contains(op) ||
                             (regions_of(op).empty() && overlap(registers_of(op, true), values));
      if (!is_needed)
        continue;
      needed.insert({op, op.parent()});
      std::ranges::copy_if(storage_of(op), std::back_inserter(values),
                           [&](Coord one) { return one.is_register() && !is_in(values, one); });
    }
  for (const Op op : std::views::reverse(all))
    if (!needed.contains(op))
      purge(op);
}

void feed(const Ring& ring, const Ops& run, const Feeders& feeders) {
  const Region region = run.front().region();
  set_order(region, region.ops());
  insert_before(run.front(), ring.wait(region, ring.empty));
  insert_after(run.back(), ring.advance(region));
  Ops copies;
  for (const Op copy : run)
    if (is_tile_copy(copy.set("slot", ring.slot())))
      copies.push_back(copy);
  copy_by_lanes(without(run, copies), copies.front(), feeders);
  const auto signal = [&](const Region& where) {
    return where.add("Signal", {{"slot", ring.slot()}}).connect("signal", ring.full);
  };
  const auto signal_loads = [&](const Region& where) {
    return copies == run ? signal(where) : signal(where).set("loads", true);
  };

  const Expr is_usual = suits_hardware(copies);
  if (feeders.count > 1) {
    const Op choice = wrap(copies, "Conditional", {{"condition", is_usual}});
    Ops by_hand;
    for (const Op copy : is_usual.is(1) ? Ops() : copies)
      by_hand.push_back(copy_through_registers(copy, choice.body(WS_ELSE), feeders));
    by_hand.push_back(signal_loads(choice.body(WS_ELSE)));
    chain(by_hand);
    if (is_usual.is(0)) {
      std::ranges::for_each(copies, purge);
      return;
    }
    signal_loads(
        wrap(copies, "Conditional", {{"condition", equal(feeders.wave, 0)}}).body(WS_ELSE));
  }
  insert_before(copies.front(), signal(copies.front().region()).set("bytes", ring.tile_bytes()));
  for (const Op copy : copies) {
    // An empty tensor has no map.
    for (const Expr size : copy.connection("tensor").get("sizes").exprs())
      add_condition(copy, less(0, size));
    copy.set("aligned", box_alignment).connect("signal", ring.full);
    if (feeders.ranks)
      share_in_cluster(copy, feeders);
  }
}

} // namespace wavesmith::roles
