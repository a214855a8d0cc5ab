#include "schedule.hpp"

#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/staging.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/pressure.hpp>
#include <wavesmith/target.hpp>

#include <cmath>

namespace wavesmith::prefetch {

namespace {

constexpr int64_t max_stage = 8;
constexpr int64_t max_depth = max_stage / 2; // of registers and of LDS, whose stages add up

/// The share of a tile that lies inside its tensor, where that is thinner than one tile.
double expected_fill(Coord tile) {
  double fill = 1;
  for (const Coord axis : axes_of(tile))
    if (const Edge cut = find_edge(axis, "Tile"))
      if (const int64_t size = expected_size(cut.outputs().front()).value_or(INT32_MAX);
          size < axis.static_size())
        fill *= static_cast<double>(size) / static_cast<double>(axis.static_size());
  return fill;
}

class Planner {
public:
  Planner(Graph graph, Op loop)
      : graph_(graph), loop_(loop), private_(private_storage(loop)),
        depth_(option_within(graph, "AddPrefetch.depth", 0, max_depth)),
        lds_buffers_(option_within(graph, "AddPrefetch.lds_buffers", 0, max_depth)),
        sharing_(expected_workgroups_per_unit(enclosing(loop, "Kernel"))) {
    schedule_.order = loop.body().ops();
    for (const Coord lds : is_seldom(loop) ? std::vector<Coord>() : buffers_up_to(loop))
      (is_carried(lds) ? lds_carried_ : lds_in_use_) += lds_bytes(lds);
    if (lds_buffers_ == 0)
      lds_buffers_ = choose_lds_buffers();
    if (depth_ == 0)
      depth_ = std::max(choose_depth(),
                        is_seldom(loop_) || is_chained(loop_)
                            ? 1
                            : option_within(graph, "AddPrefetch.least_depth", 1, max_depth));
  }

  Schedule run() {
    if (std::ranges::any_of(schedule_.order, [](Op op) { return bool(op.get("stage")); }))
      take_given_stages();
    else
      put_loads_ahead();
    for (const Op op : schedule_.order)
      schedule_.stage.emplace(op, schedule_.last_stage);
    put_products_ahead();
    reuse_staging_registers();

    std::vector<Coord> written;
    for (const Op op : loop_.descendants())
      for (const Coord storage : storage_of(op))
        if (writes(loop_, storage))
          add_once(written, origin_of(storage, "View"));
    for (const Coord storage : written)
      count_copies(storage);
    if (has_mixed_loads_)
      align_copies();
    if (!loop_.descendants("Barrier").empty())
      schedule_.obstacle = "it already holds a barrier";
    if (is_seldom(loop_) && expected_steps(loop_).value_or(2) < 2)
      schedule_.obstacle = "it is expected to take only a ragged last step";
    return schedule_;
  }

private:
  /// Such a buffer lasts for several steps, and gets no copies.
  bool is_carried(Coord lds) const { return writes(loop_, lds) && !private_.contains(lds); }

  int64_t lds_room() const { return Target(graph_)["lds"]["bytes"].integer() - lds_carried_; }

  bool uses_lds() const { return !loop_.descendants("StoreLDSTile").empty(); }

  /// Such a workgroup cannot count on another to multiply while it fills LDS.
  bool fills_compute_unit() const {
    return enclosing(loop_, "Kernel").get("waves").integer() >=
           2 * Target(graph_)["registers"]["simds"].integer();
  }

  bool has_direct_loads() const {
    return std::ranges::any_of(loop_.descendants("LoadTiled"), [](Op load) {
      return load.connection("tile").get("direct").boolean_or(false);
    });
  }

  /// One of its steps outlasts any load, and more copies of its body would take too much code.
  bool is_long_chain() const {
    constexpr int64_t many_rows = 64;
    const auto has_many_rows = [](Op multiply) {
      return std::ranges::any_of(axes_of(result_of(multiply)), [](Coord axis) {
        return axis.get("part") && axis.get("part").string() == "rows" &&
               axis.static_size() >= many_rows;
      });
    };
    return is_chained(loop_) && std::ranges::any_of(loop_.descendants("Multiply"), has_many_rows);
  }

  /// Deep enough that a compute unit always asks for as many bytes as it can have under way, even
  /// while one step's worth has landed.
  int64_t choose_depth() const {
    const Op kernel = enclosing(loop_, "Kernel");
    const bool is_direct = has_direct_loads();
    if (is_seldom(loop_) || (!sharing_ && !is_direct && !is_chained(loop_)) || is_long_chain())
      return 1;
    int64_t registers = 0;
    int64_t lane_bytes = 0;
    for (const Op load : of_kind(loop_.body().ops(), "LoadTiled"))
      if (const Coord tile = load.connection("tile"); can_run_ahead(load)) {
        registers += registers_in(tile);
        lane_bytes += std::llround(static_cast<double>(bytes_per_lane(tile)) * expected_fill(tile));
      }
    const int64_t sharing = std::min<int64_t>(sharing_.value_or(2), fills_compute_unit() ? 1 : 8);
    const int64_t given =
        is_chained(loop_) ? 0 : option_within(graph_, "AddPrefetch.bytes_in_flight", 0, 1 << 24);
    const int64_t wanted =
        (given != 0 ? given : Target(graph_)["model"]["bytes_in_flight"].integer_or(0)) / sharing /
        threads_of(kernel);
    const int64_t steps = expected_steps(loop_).value_or(max_depth);
    const auto is_short = [&](int64_t depth) {
      return depth < std::min(max_depth, steps) && (depth - 1) * lane_bytes < wanted;
    };
    int64_t depth = 1;
    if (is_direct) {
      while (is_short(depth) &&
             (depth + 2) * lds_in_use_ * std::min<int64_t>(sharing, 2) <= lds_room())
        ++depth;
      return depth;
    }
    // A power of two keeps the unrolling short. Half of the spare registers are for the operands.
    const bool shares_simds = sharing > 1 && sharing * kernel.get("waves").integer() >
                                                 Target(graph_)["registers"]["simds"].integer();
    const int64_t spare = RegisterPressure(kernel).spare_in(loop_) / (shares_simds ? 8 : 2);
    // Memory rests while a lone workgroup fills its only buffer.
    const int64_t most = sharing == 1 && lds_buffers_ == 1 ? wanted * 3 / 2 : wanted;
    while (is_short(depth) && depth * lane_bytes <= most && 2 * depth * registers <= spare)
      depth *= 2;
    return depth;
  }

  int64_t choose_lds_buffers() const {
    if (is_seldom(loop_) || (!fills_compute_unit() && !(sharing_ == 1 && uses_lds())))
      return 1;
    if (2 * lds_in_use_ <= lds_room())
      return 2;
    graph_.remark("LDS is not double-buffered: that would take {} bytes, and there are {}",
                  2 * lds_in_use_, lds_room());
    return 1;
  }

  void take_given_stages() {
    for (const Op op : schedule_.order) {
      if (!op.get("stage"))
        continue;
      const int64_t stage = op.get("stage").integer();
      if (stage < 0 || stage > max_stage)
        refuse("a stage lies between 0 and {}, in {}", max_stage, op.text());
      schedule_.stage.emplace(op, stage);
      schedule_.last_stage = std::max(schedule_.last_stage, stage);
    }
  }

  void put_loads_ahead() {
    std::vector<Op> to_lds;
    std::vector<Op> refills; // of buffers that last for several steps
    std::vector<Op> unstaged;
    bool any_direct = false;
    for (const Op load : of_kind(schedule_.order, "LoadTiled")) {
      if (!can_run_ahead(load))
        continue;
      schedule_.stage.emplace(load, 0);
      schedule_.last_stage = depth_;
      const StagedLoad staged = follow_load(load);
      const std::vector<Op> way = way_to_lds(staged);
      if (way.empty()) {
        unstaged.push_back(load);
        refills = joined(refills, staged.stores);
      }
      // A direct load writes LDS as it is issued, so its buffer is taken from then on.
      const bool is_direct = !way.empty() && goes_direct(staged);
      any_direct = any_direct || is_direct;
      for (const Op op : way)
        if (is_direct)
          schedule_.stage.emplace(op, 0);
        else
          add_once(to_lds, op);
    }
    has_mixed_loads_ = any_direct && !to_lds.empty();
    // A single buffer can still be filled a step ahead, once the step's reads are done. That leaves
    // its last multiplies to run meanwhile.
    const bool stores_last = (any_direct && (fills_compute_unit() || lds_buffers_ > 1)) ||
                             (lds_buffers_ == 1 && suits_turns(loop_));
    if (stores_last && !any_direct)
      to_lds = joined(to_lds, refills);
    if (stores_last)
      std::ranges::stable_partition(schedule_.order, [&](Op op) { return !is_in(to_lds, op); });
    else if (!to_lds.empty())
      schedule_.last_stage = depth_ + lds_buffers_ - 1;
    for (const Op op : to_lds)
      schedule_.stage.emplace(op, stores_last ? depth_ - 1 : depth_);
    if (stores_last && !any_direct && depth_ == 1 &&
        of_kind(without(to_lds, refills), "StoreLDSTile").size() > 1)
      send_first_load_ahead();
    if (unstaged.size() < of_kind(schedule_.order, "LoadTiled").size())
      keep_few_copies(unstaged, any_direct ? depth_ + 1 : std::lcm(depth_, lds_buffers_));
  }

  /// A product that is `ahead` runs a step before what uses its results, and so beside that.
  void put_products_ahead() {
    std::vector<Op> early;
    std::set<Coord> needed;
    const std::vector<Op> ops = loop_.body().ops();
    for (const Op op : std::views::reverse(ops)) {
      const std::vector<Effect> effects = op.effects();
      const auto is_needed = [&](const Effect& one) {
        return one.writes && needed.contains(one.storage);
      };
      if (op.get("ahead") && !op.descendants("LoadTiled").empty())
        return;
      if (!op.get("ahead") && std::ranges::none_of(effects, is_needed))
        continue;
      early.push_back(op);
      for (const Effect& effect : effects)
        needed.insert(effect.storage);
    }
    if (early.empty() || !is_long_chain() || is_seldom(loop_) || schedule_.last_stage == 0 ||
        !graph_.option("products_ahead").boolean())
      return;
    for (auto& [op, stage] : schedule_.stage)
      stage += is_in(early, op) ? 0 : 1;
    ++schedule_.last_stage;
  }

  /// Registers that are used where they are loaded take turns as the buffers do.
  void keep_few_copies(const std::vector<Op>& loads, int64_t period) {
    for (const Op load : loads) {
      const std::vector<Op> takers = takers_of(follow_load(load));
      const auto given =
          takers.empty() ? schedule_.stage.end() : schedule_.stage.find(takers.front());
      const int64_t used = given == schedule_.stage.end() ? schedule_.last_stage : given->second;
      schedule_.stage[load] =
          std::max<int64_t>(used - (takers.empty() ? std::max<int64_t>(period - 1, 1) : depth_), 0);
    }
    has_mixed_loads_ = has_mixed_loads_ || !loads.empty();
  }

  /// A few more copies of the small tiles keep the loop from being unrolled by the product of all.
  void align_copies() {
    int64_t most = 1;
    for (const auto& [storage, copies] : schedule_.copies)
      most = std::max(most, copies);
    for (auto& [storage, copies] : schedule_.copies)
      while (most % copies != 0)
        ++copies;
  }

  /// Memory would rest while the buffers are filled, unless some registers are loaded again at
  /// once.
  void send_first_load_ahead() {
    const Op first = *std::ranges::find_if(schedule_.order, [&](Op op) {
      return op.is("LoadTiled") && !way_to_lds(follow_load(op)).empty();
    });
    for (auto& [op, stage] : schedule_.stage)
      stage += op == first ? 0 : 1;
    ++schedule_.last_stage;
  }

  /// What takes all of a loaded tile out of its registers at once: stores to LDS, or a plain copy.
  std::vector<Op> takers_of(const StagedLoad& staged) const {
    if (staged.other_readers.empty())
      return staged.stores;
    const Op reader = staged.other_readers[0];
    const bool is_copy = staged.stores.empty() && staged.other_readers.size() == 1 &&
                         reader.is("Assign") && reader.parent() == loop_ &&
                         reader.get("value").expr() == staged.load.connection("tile");
    return is_copy ? std::vector{reader} : std::vector<Op>();
  }

  /// The Assign that takes a loaded tile on to LDS, as a transposition does, if any.
  Op copier_of(const StagedLoad& staged) const {
    if (!staged.stores.empty() || staged.other_readers.size() != 1)
      return {};
    const Op op = staged.other_readers[0];
    return op.is("Assign") && op.parent() == loop_ && private_.contains(op.connection("result")) &&
                   operands_of(op) == std::vector{staged.load.connection("tile")} &&
                   op.connection("result").type() == staged.load.connection("tile").type() &&
                   !follow_load(op).stores.empty()
               ? op
               : Op();
  }

  /// What takes a loaded tile to a buffer of the loop's own.
  std::vector<Op> way_to_lds(const StagedLoad& staged) const {
    const Op copier = copier_of(staged);
    std::vector<Op> ops = copier ? follow_load(copier).stores : staged.stores;
    std::erase_if(ops, [&](Op store) {
      return store.parent() != loop_ || !private_.contains(store.connection("lds"));
    });
    if (copier && !ops.empty())
      ops.push_back(copier);
    return ops;
  }

  bool can_run_ahead(Op load) const {
    const Coord tile = load.connection("tile");
    const auto is_steady = [&](Coord storage) {
      return storage == tile || !writes(loop_, storage);
    };
    return tile.is("WaveTile") && private_.contains(tile) &&
           std::ranges::all_of(storage_of(load), is_steady);
  }

  bool goes_direct(const StagedLoad& staged) {
    const Coord tile = staged.load.connection("tile");
    if (!tile.get("direct").boolean_or(false) || !staged.other_readers.empty())
      return false;
    const int64_t more = lds_bytes(staged.stores.front().connection("lds")) * depth_;
    if (const int64_t room = lds_room(); lds_in_use_ + more > room) {
      graph_.remark("%{} goes through registers: loading it directly and ahead would take {} bytes "
                    "of LDS, and there are {}",
                    tile.name(), lds_in_use_ + more, room);
      return false;
    }
    lds_in_use_ += more;
    return true;
  }

  /// A load that waits for the last step's LDS stores can fill the registers that they free.
  void reuse_staging_registers() {
    std::vector<Op>& order = schedule_.order;
    std::vector<Op> loads;
    std::vector<Op> stores;
    for (const Op load : of_kind(order, "LoadTiled")) {
      StagedLoad staged = follow_load(load);
      staged = {load, copier_of(staged) ? way_to_lds(staged) : takers_of(staged)};
      const auto is_later = [&](Op store) {
        return store.parent() == loop_ && schedule_.stage.at(store) > schedule_.stage.at(load);
      };
      if (staged.stores.empty() || !can_run_ahead(load) ||
          !std::ranges::all_of(staged.stores, is_later))
        continue;
      if (!copier_of(follow_load(load)) && staged.stores[0].is("Assign")) {
        std::erase(order, load);
        order.insert(std::ranges::find(order, staged.stores[0]) + 1, load);
        continue;
      }
      loads.push_back(load);
      stores.insert(stores.end(), staged.stores.begin(), staged.stores.end());
    }
    std::erase_if(order, [&](Op op) { return is_in(loads, op); });
    const auto last_store =
        std::find_if(order.rbegin(), order.rend(), [&](Op op) { return is_in(stores, op); });
    order.insert(last_store.base(), loads.begin(), loads.end());
  }

  void count_copies(Coord storage) {
    std::vector<Op> users = schedule_.order;
    std::erase_if(users, [&](Op op) { return !reads(op, storage) && !writes(op, storage); });
    const auto stage = [&](Op op) { return schedule_.stage.at(op); };
    const auto writer = std::ranges::find_if(users, [&](Op op) { return writes(op, storage); });
    if (std::ranges::all_of(users, [&](Op op) { return stage(op) == stage(*writer); }))
      return;

    int64_t copies = 1;
    for (auto user = users.begin(); user != users.end(); ++user) {
      const int64_t lag = stage(*user) - stage(*writer);
      // A write at the end of one step is as good as one at the start of the next.
      const bool is_in_order = lag == 0 || (lag == 1 && user < writer);
      if (lag < 0 ||
          (lag > 0 && writes(*user, storage) &&
           !(storage.is("WaveTile") && private_.contains(storage))) ||
          !(private_.contains(storage) || (storage.is("LDS") && is_in_order)))
        block("%{} carries values from a later stage or step to an earlier stage", storage);
      copies = std::max(copies, lag + (user > writer ? 1 : 0));
    }
    if (copies == 1)
      return;
    if (!storage.is("LDS") && (!storage.is("WaveTile") || find_edge(storage, "View")))
      block("%{} would need several copies, which only LDS and plain WaveTiles can have", storage);
    schedule_.copies.emplace_back(storage, copies);
  }

  void block(fmt::format_string<std::string> reason, Coord storage) {
    schedule_.obstacle = fmt::format(reason, storage.name());
  }

  Graph graph_;
  Op loop_;
  std::set<Coord> private_;
  int64_t depth_;
  int64_t lds_buffers_;
  std::optional<int64_t> sharing_;
  int64_t lds_in_use_ = 0;
  int64_t lds_carried_ = 0;
  bool has_mixed_loads_ = false;
  Schedule schedule_;
};

} // namespace

Schedule plan(Graph graph, Op loop) { return Planner(graph, loop).run(); }

} // namespace wavesmith::prefetch
