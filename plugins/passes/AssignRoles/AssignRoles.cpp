// Gives a kernel with tile copies one more group of waves, which does nothing but fill LDS, as far
// ahead as there is room. The others only multiply. Signals hand each slot back and forth, so no
// wave meets a barrier, and the copies for a workgroup's next tile start while it stores the last.
#include "feeding.hpp"
#include "overlap.hpp"

#include <wavesmith/draft/rounds.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using namespace wavesmith::roles;

namespace {

constexpr std::array<ws_option, 3> options{{
    {"slots", WS_OPTION_INTEGER, "0", "of each ring in LDS; 0 takes as many as fit"},
    {"workgroups", WS_OPTION_INTEGER, "0",
     "the most that start; 0 starts one for each compute unit, unless tiles differ in their work"},
    {"turns", WS_OPTION_BOOL, "true",
     "whether groups take turns at the matrix unit where vector work lies between their "
     "multiplies"},
}};

class Assigner {
public:
  explicit Assigner(Op kernel) : graph_(kernel.context()), target_(graph_), kernel_(kernel) {}

  void run() {
    std::vector<Coord> copied;
    for (const Op copy :
         joined(kernel_.descendants("CopyToLDS"), kernel_.descendants("CopyFromLDS")))
      copied.push_back(copy.connection("lds"));
    if (!is_subset(buffers_of(kernel_), copied))
      refuse("waves with roles share only the LDS of their tile copies; set ChooseTiling.groups = "
             "false");
    set_order(kernel_.body(), kernel_.body().ops());
    const Op last = kernel_.body().ops().back();
    lay_out_grid();
    // The next tile need not wait for these.
    if (last.is("AwaitCopies") && last.parent() != kernel_)
      insert_after(last.parent(), last);
    open_rings();
    const Coord wave =
        wavesmith::detail::hardware_index(graph_, "Wavefront", "wave", waves_ + group_waves_);
    const Op roles = wrap(kernel_.body().ops(), "Conditional",
                          {{"condition", less(wave, waves_)}, {"waves", waves_}});
    const Region rest = roles.body(WS_ELSE);
    Cloner::with_fresh({}).clone(roles.body().ops(), rest);
    multiply_in(roles.body());
    feeders_.wave = within(wave - waves_, 0, group_waves_ - 1);
    feed_in(rest);
    for (const Ring& ring : rings_)
      insert_before(roles, add_assign(kernel_.body(), ring.taken, graph_.integer(0)));
    kernel_.set("waves", waves_ + group_waves_);
    share_out_registers(roles);
    allocate();
  }

private:
  void lay_out_grid() {
    Op ranks;
    for (const Op loop : kernel_.descendants("ForLoop"))
      ranks = loop.get("ranks") ? loop : ranks;
    if (!has_plain_grid(kernel_)) {
      kernel_.unset("cluster");
      return;
    }
    const int64_t given = option_within(graph_, "AssignRoles.workgroups", 0, 1 << 20);
    const int64_t cluster = ranks ? ranks.connection("counter").static_size() : 1;
    if (given == 0 && cluster == 1 &&
        (kernel_.get("uneven").boolean_or(false) || kernel_.get("gaps")))
      return;
    const int64_t most =
        std::max<int64_t>((given != 0 ? given : target_["compute_units"].integer()) / cluster, 1);
    feeders_.rank = take_tiles_in_turn(kernel_, most, cluster).rank;
    if (ranks) {
      feeders_.ranks = ranks.connection("counter");
      ranks.set("begin", feeders_.rank).set("end", feeders_.rank + 1);
    }
  }

  void open_rings() {
    constexpr int64_t for_signals = 1024;
    constexpr int64_t most_slots = 8;
    int64_t step = 0;
    for (const Ops& copies : runs_of_copies(kernel_.body())) {
      step += rings_.emplace_back(copies).bytes();
      if (!suits_hardware(copies).is(1) || !std::ranges::all_of(copies, is_tile_copy))
        feeders_.count = group_waves_;
    }
    int64_t room = target_["lds"]["bytes"].integer() - for_signals + step;
    for (const Coord lds : buffers_of(kernel_))
      room -= lds_bytes(lds);
    const int64_t given = option_within(graph_, "AssignRoles.slots", 0, most_slots);
    const int64_t slots =
        std::max<int64_t>(given != 0 ? given : std::min(room / step, most_slots), 2);
    for (Ring& ring : rings_)
      ring.open(slots, feeders_.count, waves_ * kernel_.get("cluster").integer_or(1));
    graph_.remark("{} waves multiply, and {} more keep {} steps of {} bytes in LDS", waves_,
                  group_waves_, slots, step);
  }

  void multiply_in(const Region& region) const {
    const std::vector<Ops> runs = runs_of_copies(region);
    for (size_t i = 0; i < runs.size(); ++i)
      consume(rings_.at(i), runs[i]);
    for (const Op loop : of_kind(with_descendants(region.ops()), "ForLoop")) {
      spare_idle_groups(loop);
      overlap_steps(loop, graph_.option("turns").boolean());
    }
  }

  /// A group none of whose sums are stored only hands the slots back.
  static void spare_idle_groups(Op loop) {
    const Value is_stored = loop.get("stored_if");
    if (!is_stored)
      return;
    loop.unset("stored_if");
    const Region idle = wrap({loop}, "Conditional", {{"condition", is_stored}}).body(WS_ELSE);
    Cloner::with_fresh({}).clone({loop}, idle);
    for (const Op op : idle.ops().front().body().ops())
      if (!op.is("Wait") && !op.is("Signal") && !(op.is("Assign") && result_of(op).is("Variable")))
        purge(op);
  }

  void feed_in(const Region& region) const {
    const std::vector<Ops> runs = runs_of_copies(region);
    for (const Op loop : with_descendants(region.ops()))
      loop.unset("stored_if");
    keep_only_copies(region.ops());
    for (size_t i = 0; i < runs.size(); ++i)
      feed(rings_.at(i), runs[i], feeders_);
    set_order(region, region.ops());
    // A workgroup may not end while its peers can still signal it.
    for (const Ring& ring : feeders_.ranks ? rings_ : std::vector<Ring>()) {
      const Op last = region.ops().back();
      const Ops lap{ring.wait(region, ring.empty), ring.advance(region)};
      insert_after(last, lap[0]);
      insert_after(lap[0], lap[1]);
      wrap_in_loop(lap, graph_.add_dimension("last_lap", ring.slots, "ForLoop")).set("tail", true);
    }
    if (feeders_.count == 1)
      wrap(region.ops(), "Conditional", {{"condition", equal(feeders_.wave, 0)}});
  }

  /// The waves start with equal shares, and those that only copy give up most of theirs.
  void share_out_registers(Op roles) const {
    const Value registers = target_["registers"];
    const int64_t groups = waves_ / group_waves_;
    const int64_t start = registers["per_simd"].integer() / (groups + 1) / 8 * 8;
    const int64_t few = feeders_.count > 1 ? 56 : groups > 2 ? 32 : kernel_.get("gaps") ? 40 : 24;
    if (start < registers["vector"].integer())
      roles.set("registers", std::vector{(start * (groups + 1) - few) / groups / 8 * 8, few});
  }

  /// The tiles come first, since their sizes keep them aligned as their swizzle needs.
  void allocate() const {
    std::vector<Coord> buffers;
    for (const Op op : kernel_.descendants())
      buffers = joined(buffers, of_kind(storage_of(op), "LDS"));
    std::ranges::stable_partition(buffers, [](Coord lds) { return bool(lds.get("swizzle")); });
    int64_t end = 0;
    for (const Coord lds : buffers)
      lds.set("address", std::exchange(end, end + lds_bytes(lds)));
    if (const int64_t most = target_["lds"]["bytes"].integer(); end > most)
      refuse("the kernel needs {} bytes of LDS, but {} has {}; lower AssignRoles.slots or "
             "ChooseTiling.tile",
             end, target_.name(), most);
  }

  Graph graph_;
  Target target_;
  Op kernel_;
  int64_t waves_ = kernel_.get("waves").integer(); ///< that multiply
  int64_t group_waves_ = target_["groups"]["waves"].integer();
  Feeders feeders_{.count = 1};
  std::vector<Ring> rings_;
};

void assign_roles(Graph graph) {
  bool has_any = false;
  for (const Op kernel : graph.ops("Kernel"))
    if (!kernel.descendants("CopyToLDS").empty() && !has_roles(kernel)) {
      Assigner(kernel).run();
      has_any = true;
    }
  if (!has_any)
    graph.remark("all waves do the same: there are no tile copies");
}

} // namespace

WAVESMITH_PLUGIN(.name = "AssignRoles", .version = "1.0",
                 .summary = "Leaves tile copies to waves of their own, which run ahead",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "distributed",
                 .excludes = "synchronised lds_allocated", .apply = entry<assign_roles>)
