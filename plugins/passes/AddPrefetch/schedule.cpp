#include "schedule.hpp"

#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/staging.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/target.hpp>

namespace wavesmith::prefetch {

namespace {

constexpr int64_t max_stage = 8;
constexpr int64_t max_depth = max_stage / 2; // of registers and of LDS, whose stages add up
constexpr int64_t steps_per_stage = 4;       // or filling and draining cost more than a stage gains
constexpr int64_t most_staged_bytes = 96 * 4; // in the registers of one lane

class Planner {
public:
  Planner(Graph graph, Op loop)
      : graph_(graph), loop_(loop), private_(private_storage(loop)),
        depth_(option_within(graph, "AddPrefetch.depth", 0, max_depth)),
        lds_buffers_(option_within(graph, "AddPrefetch.lds_buffers", 0, max_depth)),
        sharing_(expected_sharing()) {
    schedule_.order = loop.body().ops();
    for (const Coord lds : buffers_up_to(loop))
      lds_in_use_ += lds_bytes(lds);
    if (lds_buffers_ == 0)
      lds_buffers_ = choose_lds_buffers();
    if (depth_ == 0)
      depth_ = choose_depth();
  }

  Schedule run() {
    if (std::ranges::any_of(schedule_.order, [](Op op) { return bool(op.get("stage")); }))
      take_given_stages();
    else
      put_loads_ahead();
    for (const Op op : schedule_.order)
      schedule_.stage.emplace(op, schedule_.last_stage);
    reuse_staging_registers();

    std::vector<Coord> written;
    for (const Op op : loop_.descendants())
      for (const Coord storage : storage_of(op))
        if (writes(loop_, storage))
          add_once(written, origin_of(storage, "View"));
    for (const Coord storage : written)
      count_copies(storage);
    if (!loop_.descendants("Barrier").empty())
      schedule_.obstacle = "it already holds a barrier";
    return schedule_;
  }

private:
  int64_t lds_room() const { return Target(graph_)["lds"]["bytes"].integer(); }

  bool uses_lds() const { return !loop_.descendants("StoreLDSTile").empty(); }

  /// Such a workgroup cannot count on another to multiply while it fills LDS.
  bool fills_compute_unit() const {
    return enclosing(loop_, "Kernel").get("waves").integer() >=
           2 * Target(graph_)["registers"]["simds"].integer();
  }

  /// The workgroups that a compute unit will get, if `--for-size` tells. Direct loads need the
  /// spare LDS themselves.
  std::optional<int64_t> expected_sharing() const {
    const auto is_direct = [](Op load) {
      return load.connection("tile").get("direct").boolean_or(false);
    };
    if (std::ranges::any_of(loop_.descendants("LoadTiled"), is_direct))
      return std::nullopt;
    return expected_workgroups_per_unit(enclosing(loop_, "Kernel"));
  }

  bool is_long_enough_for(int64_t stages) const {
    const std::optional<int64_t> steps = expected_value(loop_.connection("counter").size());
    return !steps || *steps >= steps_per_stage * stages;
  }

  /// Deep enough that a compute unit asks for more bytes than it can have under way. A power of two
  /// keeps the unrolling short.
  int64_t choose_depth() const {
    if (!sharing_)
      return 1;
    int64_t lane_bytes = 0;
    for (const Op load : of_kind(loop_.body().ops(), "LoadTiled"))
      if (can_run_ahead(load))
        lane_bytes += bytes_per_lane(load.connection("tile"));
    const Target target(graph_);
    const int64_t lanes = threads_of(enclosing(loop_, "Kernel"));
    const int64_t room = target["model"]["bytes_in_flight"].integer_or(0) / *sharing_ / lanes;
    const int64_t most = uses_lds() ? 2 : max_depth;
    int64_t depth = 1;
    while (depth < most && depth * lane_bytes <= room &&
           2 * depth * lane_bytes <= most_staged_bytes && is_long_enough_for(2 * depth))
      depth *= 2;
    return depth;
  }

  int64_t choose_lds_buffers() const {
    if (!fills_compute_unit() && !(sharing_ == 1 && is_long_enough_for(1) && uses_lds()))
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
    bool any_direct = false;
    for (const Op load : of_kind(schedule_.order, "LoadTiled")) {
      if (!can_run_ahead(load))
        continue;
      schedule_.stage.emplace(load, 0);
      schedule_.last_stage = depth_;
      const StagedLoad staged = follow_load(load);
      const std::vector<Op> way = way_to_lds(staged);
      // A direct load writes LDS as it is issued, so its buffer is taken from then on.
      const bool is_direct = !way.empty() && goes_direct(staged);
      any_direct = any_direct || is_direct;
      for (const Op op : way)
        if (is_direct)
          schedule_.stage.emplace(op, 0);
        else
          add_once(to_lds, op);
    }
    // A single buffer can still be filled a step ahead, once the step's reads are done. That leaves
    // its last multiplies to run meanwhile.
    const bool stores_last = fills_compute_unit() && (lds_buffers_ == 1 || any_direct);
    if (stores_last)
      std::ranges::stable_partition(schedule_.order, [&](Op op) { return !is_in(to_lds, op); });
    else if (!to_lds.empty())
      schedule_.last_stage = depth_ + lds_buffers_ - 1;
    for (const Op op : to_lds)
      schedule_.stage.emplace(op, stores_last ? depth_ - 1 : depth_);
  }

  /// The Assign that only copies a loaded tile to another, as a transposition does, if any.
  Op copier_of(const StagedLoad& staged) const {
    if (!staged.stores.empty() || staged.other_readers.size() != 1)
      return {};
    const Op op = staged.other_readers[0];
    return op.is("Assign") && op.parent() == loop_ && private_.contains(op.connection("result")) &&
                   op.get("value").expr() == staged.load.connection("tile")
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
      if (copier_of(staged))
        staged = {load, way_to_lds(staged)};
      const auto is_later = [&](Op store) {
        return store.parent() == loop_ && schedule_.stage.at(store) > schedule_.stage.at(load);
      };
      if (staged.stores.empty() || !staged.other_readers.empty() || !can_run_ahead(load) ||
          !std::ranges::all_of(staged.stores, is_later))
        continue;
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
      if (lag < 0 || (lag > 0 && writes(*user, storage)) || !private_.contains(storage))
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
  Schedule schedule_;
};

} // namespace

Schedule plan(Graph graph, Op loop) { return Planner(graph, loop).run(); }

} // namespace wavesmith::prefetch
