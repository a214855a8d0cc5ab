// Fuses the load of a tile marked `direct` with its LDS store, into one load that writes LDS
// itself. That write happens earlier than the store did, and lands only at an Await.
#include <wavesmith/clone.hpp>
#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/staging.hpp>
#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

Effect lds_effect(Op access) {
  const std::vector<Effect> effects = access.effects();
  return *std::ranges::find(effects, access.connection("lds"), &Effect::storage);
}

Expr slot_of(Op access) {
  return access.get("slot") ? access.resolve("slot") : Graph(access.context()).integer(0);
}

/// Whether the parts of a load's indices that differ between lanes stay within one tile. They do
/// not in `(step + lane) / 3`, which cannot be taken apart.
bool keeps_lanes_close(Op load) {
  const int64_t threads = threads_of(enclosing(load, "Kernel"));
  const int64_t elements = element_count(dims_of(load.connection("tile"))) * threads;
  for (const Expr index : load.get("max_offset") ? std::vector<Expr>() : load.get("index").exprs())
    for (const Expr term : terms_of(load.resolve(index)))
      if (term.time() > (has_lookup(term) ? WS_WAVE : WS_WORKGROUP) && term.facts().max > elements)
        return false;
  return true;
}

/// Converts all the loads that fill one LDS buffer or, if any of them cannot be, none.
class Conversion {
public:
  Conversion(Graph graph, Coord lds, std::vector<StagedLoad> loads)
      : graph_(graph), lds_(lds), loads_(std::move(loads)) {
    for (const StagedLoad& staged : loads_)
      for (const Op store : staged.stores)
        add_once(stores_, store);
  }

  /// Why nothing was converted; empty on success.
  std::string run() {
    for (const StagedLoad& staged : loads_)
      if (std::string reason = obstacle(staged); !reason.empty())
        return reason;
    for (const Op op : graph_.ops())
      if (std::string reason = other_writer(op); !reason.empty())
        return reason;

    std::vector<Op> fused;
    for (const StagedLoad& staged : loads_) {
      fused.push_back(fuse(staged));
      if (fit_to_hardware(fused.back()))
        continue;
      std::ranges::for_each(fused, &Op::erase);
      return "no width that the hardware has gives aligned loads whose lanes fill LDS in order";
    }
    for (size_t i = 0; i < fused.size(); ++i)
      replace(loads_[i].load, {fused[i]});
    std::ranges::for_each(stores_, purge);
    return "";
  }

private:
  std::string obstacle(const StagedLoad& staged) const {
    if (!staged.other_readers.empty())
      return fmt::format("it is also read by {}", staged.other_readers[0].text());
    if (Target(graph_)["global"]["offset_limit"] && !staged.load.get("max_stride") &&
        !staged.load.get("max_offset"))
      return "a direct load takes 32-bit offsets, and nothing bounds the tensor's strides";
    if (Target(graph_)["global"]["offset_limit"] && !keeps_lanes_close(staged.load))
      return "a direct load takes 32-bit offsets, and an index mixes the lane with the step";
    const Op first = staged.stores[0];
    for (const Op store : staged.stores) {
      if (store.connection("lds") != lds_ || slot_of(store) != slot_of(first) ||
          store.resolve("position") != first.resolve("position") ||
          !is_known_at(staged.load, store))
        return "where it goes in LDS is not known when it is loaded";
      if (!follow_load(store).stores.empty())
        return "one loaded value is stored more than once";
    }
    return overtaken(staged);
  }

  /// A place that depends on a loop or a register is known only if the store follows at once.
  static bool is_known_at(Op load, Op store) {
    const auto is_fixed = [&](Coord root) { return !root.is("ForLoop") && !root.is_register(); };
    const Coord tile = load.connection("tile");
    return store.connection("tile") == tile &&
           position_in(store, tile) == position_in(load, tile) &&
           (is_in(load.successors(), store) ||
            (std::ranges::all_of(references(slot_of(store)), is_fixed) &&
             std::ranges::all_of(references(store.resolve("position")), is_fixed)));
  }

  std::string overtaken(const StagedLoad& staged) const {
    const Effect slots = lds_effect(staged.stores[0]);
    Op crossed;
    walk_forward(staged.load, [&](Op op) {
      if (is_in(staged.stores, op))
        return false;
      if (touches(op, slots) && !crossed)
        crossed = op;
      return true;
    });
    if (!crossed)
      return "";
    return fmt::format("its write would overtake a {} of %{}, which has too few slots of LDS for "
                       "the load to run ahead",
                       crossed.kind(), lds_.name());
  }

  /// Direct writes are not ordered against stores, and each store must owe its value to a load.
  std::string other_writer(Op op) const {
    if (op.is("StoreLDSTile") && op.connection("lds") == lds_ && !is_in(stores_, op))
      return fmt::format("%{} is also written from registers", lds_.name());
    const auto is_stored = [&](Op store) { return store.connection("tile") == result_of(op); };
    if (std::ranges::any_of(stores_, is_stored) &&
        std::ranges::count(loads_, op, &StagedLoad::load) == 0)
      return fmt::format("it is also written by {}", op.text());
    return "";
  }

  Op fuse(const StagedLoad& staged) const {
    const Op store = staged.stores[0];
    const Op op =
        staged.load.region().add("LoadTileDirect2LDS", fields_of(staged.load.attributes()));
    for (const Op source : {staged.load, store})
      for (const auto& [role, coordinate] : source.connections())
        op.connect(role, coordinate);
    op.set("position", store.get("position")).set("slot", slot_of(store));
    // The load's own bindings must not apply a second time to what the store had resolved.
    if (op.resolve("position") != store.resolve("position"))
      op.set("position", store.resolve("position"));
    return op;
  }

  /// Takes the widest load for which the tile's layout, or else a new one, suits the hardware.
  bool fit_to_hardware(Op op) {
    const Coord tile = op.connection("tile");
    std::vector<int64_t> widths = Target(graph_)["global"]["direct_to_lds_bytes"].integers();
    std::ranges::sort(widths, std::greater());
    for (const int64_t bytes : widths) {
      const int64_t width = bytes * 8 / bit_size(tile.type());
      if (width == 0)
        continue;
      op.set("width", width);
      if (suits_hardware(op.connect("tile", tile), width))
        return true;
      if (const Coord in_order = layout_in_lds_order(op, width);
          in_order && suits_hardware(op.connect("tile", in_order), width))
        return true;
    }
    return false;
  }

  bool suits_hardware(Op op, int64_t width) const {
    const Vectors vectors(op, width);
    if (!vectors.suit_tensor(true) || !vectors.suit_lds())
      return false;
    const Expr lane = lane_of(graph_);
    const Expr position = vectors.first(op.resolve("position"));
    const auto at_lane = [&](int64_t number) {
      return substitute(position, {{lane, lane.like(number)}});
    };
    for (int64_t number = 1; number < Target(graph_).wave_size(); ++number)
      if (!(at_lane(number) - at_lane(0)).is(number * width))
        return false;
    return true;
  }

  /// Lanes cannot scatter their writes, so each fetches the element that belongs where it writes.
  /// That moves a swizzle to the global side, provided that the swizzle is its own inverse.
  Coord layout_in_lds_order(Op op, int64_t width) {
    const Coord tile = op.connection("tile");
    const std::vector<Coord> axes = axes_of(tile);
    const Op kernel = enclosing(op, "Kernel");
    const int64_t threads = threads_of(kernel);
    const int64_t size = element_count(axes);
    if (axes.empty() || open_dims(op, dims_of(tile)) != dims_of(tile) ||
        element_count(dims_of(tile)) * threads != size || size != lds_.get("size").integer() ||
        size % (threads * width) != 0)
      return {};
    Coord& in_order = layouts_[{origin_of(tile, "Duplicate"), width}];
    if (in_order)
      return in_order;

    const Distribution plain = blocked(kernel, axes, width, lds_.name());
    Expr position = substitute(follow_edges(op.get("position").expr()),
                               {plain.layout.begin(), plain.layout.end()});
    std::vector<Expr> layout(axes.size());
    for (size_t i = axes.size(); i-- > 0;) {
      layout[i] = position % axes[i].size();
      position = position / axes[i].size();
    }
    return in_order = graph_.add_coordinate("WaveTile", lds_.name() + "_order",
                                            {{"type", tile.get("type")},
                                             {"dims", plain.dims},
                                             {"axes", axes},
                                             {"layout", layout}});
  }

  Graph graph_;
  Coord lds_;
  std::vector<StagedLoad> loads_;
  std::vector<Op> stores_;
  std::map<std::pair<Coord, int64_t>, Coord> layouts_;
};

/// A plain copy frees the registers of a load for the next.
bool is_about_loads(Op op) {
  return op.is("LoadTileDirect2LDS") || op.is("LoadTiled") || op.is("Await") ||
         (op.is("Assign") && coordinate_of(op.get("value").expr()));
}

bool only_issues_loads(Op op) {
  return std::ranges::all_of(with_descendants(op), [](Op inner) {
    return is_about_loads(inner) || inner.is("Conditional");
  });
}

/// Each read needs an Await since the slot's last direct load. It goes above the loads that are
/// issued just before the read, so that one barrier serves both it and them.
void await_before_readers(const Region& region, Coord lds) {
  const std::vector<Op> ops = region.ops();
  set_order(region, ops);
  std::vector<std::pair<Expr, Effect>> landed;
  for (size_t i = 0; i < ops.size(); ++i) {
    const Op op = ops[i];
    if (writes(op, lds))
      std::erase_if(landed, [&](const auto& known) { return touches(op, known.second); });
    if (!op.is("LoadLDSTile") || op.connection("lds") != lds ||
        std::ranges::count(landed, slot_of(op), &std::pair<Expr, Effect>::first) != 0)
      continue;
    const Effect slots = lds_effect(op);
    size_t place = i;
    while (place > 0 && !touches(ops[place - 1], slots) &&
           (only_issues_loads(ops[place - 1]) || ops[place - 1].is("LoadLDSTile")))
      --place;
    insert_before(ops[place], region.add("Await", {{"slot", slot_of(op)}}).connect("lds", lds));
    landed.emplace_back(slot_of(op), slots);
  }
}

/// A chain reads its buffers at different times of a step, but waits for them all at once.
void await_together(Op loop) {
  Op first;
  std::set<Coord> awaited;
  for (const Op await : of_kind(loop.body().ops(), "Await")) {
    const std::vector<Op> ops = loop.body().ops();
    const auto uses_slot = [&](Op op) { return touches(op, lds_effect(await)); };
    if (first && awaited.insert(await.connection("lds")).second &&
        std::none_of(std::ranges::find(ops, first), std::ranges::find(ops, await), uses_slot)) {
      insert_after(first, await);
    } else {
      first = await;
      awaited = {await.connection("lds")};
    }
  }
}

/// Such a loop has no registers to put many multiplies off, which would cover early loads.
bool scales_its_sums(Op loop) {
  const std::vector<Op> multiplies = loop.descendants("Multiply");
  return !multiplies.empty() && std::ranges::any_of(loop.descendants("Assign"), [&](Op assign) {
    return reads(assign, multiplies.front().connection("accumulator"));
  });
}

/// With just two slots, a step's loads have one step to land in. They get longer if the first of
/// them goes out before the wait for the last step's, which takes a second barrier.
/// A second barrier that a store to LDS needs anyway stands there too.
void await_among_loads(Op loop) {
  const bool has_stores = !of_kind(loop.body().ops(), "StoreLDSTile").empty();
  for (const std::vector<Op>& run : runs_of(loop.body(), is_about_loads)) {
    const std::vector<Op> awaits = of_kind(run, "Await");
    const std::vector<Op> loads = of_kind(run, "LoadTileDirect2LDS");
    const auto is_tight = [&](Op load) {
      return load.connection("lds").get("slots").integer_or(1) == 2 &&
             order(awaits.back(), load) == WS_BEFORE && std::ranges::none_of(awaits, [&](Op await) {
               return touches(await, lds_effect(load));
             });
    };
    const bool goes_early = !awaits.empty() && !scales_its_sums(loop) && loads.size() > 1 &&
                            std::ranges::all_of(loads, is_tight);
    // A wait for a load into registers is a wait for all before it.
    if (has_stores && goes_early)
      for (const Op op : without(run, joined(awaits, loads)))
        insert_before(awaits.front(), op);
    if (goes_early)
      insert_before(awaits.front(), loads.front());
    if (goes_early || (has_stores && !awaits.empty()))
      insert_after(awaits.back(), loop.body().add("Barrier"));
  }
}

/// Loads that ran past the last step must have landed before the buffer's room is used again.
void await_after_last_use(Coord lds) {
  const std::vector<Op> users = users_of(lds);
  Op last = users.back();
  while (order(last.parent(), users.front()) != WS_CONTAINS)
    last = last.parent();
  const auto may_overrun = [](Op op) { return op.is("LoadTileDirect2LDS") && op.get("valid"); };
  if (std::ranges::any_of(users, may_overrun))
    insert_after(last, last.region().add("Await").connect("lds", lds));
}

void add_direct_loads(Graph graph) {
  std::vector<Op> candidates = graph.ops("LoadTiled");
  std::erase_if(candidates,
                [](Op load) { return !load.connection("tile").get("direct").boolean_or(false); });
  const Target target(graph);
  if (!candidates.empty() && target["global"]["direct_to_lds_bytes"].items().empty())
    refuse("{} cannot load directly to LDS, but {} loads are marked for it", target.name(),
           candidates.size());

  if (candidates.empty())
    graph.remark("no tile is marked for direct loads; AddLDS.direct = true marks those that it "
                 "stages without transposing");

  std::map<Coord, std::vector<StagedLoad>> by_buffer;
  for (const Op load : candidates) {
    const StagedLoad staged = follow_load(load);
    if (staged.stores.empty())
      graph.remark("%{} is left alone: it is never stored to LDS", load.connection("tile").name());
    else
      by_buffer[staged.stores[0].connection("lds")].push_back(staged);
  }
  std::vector<Coord> converted;
  for (const auto& [lds, loads] : by_buffer) {
    const std::string tile = origin_of(loads[0].load.connection("tile"), "Duplicate").name();
    if (const std::string reason = Conversion(graph, lds, loads).run(); !reason.empty()) {
      graph.remark("%{} is left alone: {}", tile, reason);
      continue;
    }
    graph.remark("%{} goes directly to %{}", tile, lds.name());
    converted.push_back(lds);
  }
  for (const Coord lds : converted) {
    for (const Region& region : all_regions(graph))
      if (reads(region.owner(), lds))
        await_before_readers(region, lds);
    await_after_last_use(lds);
  }
  for (const Op loop : converted.empty() ? std::vector<Op>() : graph.ops("ForLoop"))
    is_chained(loop) ? await_together(loop) : await_among_loads(loop);
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddDirect2LDS", .version = "1.0",
                 .summary = "Loads marked tiles straight into LDS, without registers",
                 .role = WS_PASS, .excludes = "synchronised single_accesses",
                 .apply = entry<add_direct_loads>)
