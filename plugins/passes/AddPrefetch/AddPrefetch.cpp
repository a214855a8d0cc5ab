// A software pipeliner. Given a stage for each operation of a loop's body, it makes the prologue,
// the steady state and the drain, for any number of steps. If the early stages only fetch, they run
// on past the last step with their loads masked, and nothing is left to drain.
#include "schedule.hpp"

#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/plugin.hpp>

#include <numeric>

using namespace wavesmith;
using prefetch::Schedule;

namespace {

constexpr std::array<ws_option, 5> options{{
    {"depth", WS_OPTION_INTEGER, "0", "how many steps ahead global loads are issued; 0 chooses"},
    {"least_depth", WS_OPTION_INTEGER, "1", "that it may choose for the main loop of a product"},
    {"bytes_in_flight", WS_OPTION_INTEGER, "0",
     "that a compute unit should ask for outside a chain; 0 takes the target's"},
    {"lds_buffers", WS_OPTION_INTEGER, "0",
     "copies of each LDS buffer; with 2, one is filled while the other is read; 0 chooses"},
    {"products_ahead", WS_OPTION_BOOL, "true",
     "whether a chain's inner products run a step before the work on their results"},
}};

class Pipeliner {
public:
  Pipeliner(Graph graph, Op loop, Schedule schedule)
      : graph_(graph), loop_(loop), schedule_(std::move(schedule)),
        counter_(loop.connection("counter")), begin_(loop.resolve("begin")),
        end_(loop.resolve("end")), unroll_(loop.get("unroll").integer_or(1)),
        fresh_(private_registers(loop)) {}

  void run() {
    resolve_bounds(loop_);
    loop_.unset("reach");
    overruns_ = only_fetches_ahead();
    // The counter itself is known to lie within its size, and expressions are simplified by that.
    step_ =
        overruns_
            ? graph_.add_dimension(counter_.name() + "_ahead",
                                   std::min<int64_t>(counter_.size().facts().max, INT64_MAX / 2) +
                                       8 * schedule_.last_stage)
            : counter_;
    keep_storage_between_stages();
    for (const auto& [storage, copies] : schedule_.copies)
      rotate(storage, copies);
    if (unroll_ > 1)
      loop_.set("unroll", unroll_);

    // The steady state takes whole rounds of the rotation, so that each copy's place is constant.
    const Expr steady_steps = maximum(end_ - begin_ - drained_stages(), 0) / unroll_ * unroll_;
    const Op clearing = clearing_before_loop();
    const std::vector<Op> first_stores = stores_before(clearing ? clearing : loop_);
    const Region outside = wrap({loop_}, "Conditional", {{"condition", less(begin_, end_)}}).body();
    std::vector<Op> ops = prologue(outside);
    // These go on while the first loads are on their way.
    for (const Op store : first_stores) {
      ops.insert(std::ranges::find_if(
                     ops, [&](Op op) { return op.connection("lds") == store.connection("lds"); }),
                 copy_of(store, outside));
      purge(store);
    }
    if (clearing) {
      ops.insert(std::ranges::find_if_not(ops, [](Op op) { return op.is("LoadTiled"); }),
                 copy_of(clearing, outside));
      relocate(clearing, outside.owner().body(WS_ELSE));
    }
    ops.push_back(steady_state(outside).set("end", begin_ + steady_steps));
    for (const Op op : drain(outside, begin_ + steady_steps))
      ops.push_back(op);
    replace(loop_, ops);
  }

private:
  /// How many steps ahead of the loop's counter an operation works.
  int64_t lead(Op op) const { return schedule_.last_stage - schedule_.stage.at(op); }

  int64_t drained_stages() const { return overruns_ ? 0 : schedule_.last_stage; }

  bool only_fetches_ahead() const {
    const std::set<Coord> own = private_storage(loop_);
    return std::ranges::all_of(schedule_.order, [&](Op op) {
      const auto is_harmless = [&](const Effect& effect) {
        return !effect.writes || own.contains(effect.storage) ||
               (effect.storage.is("LDS") && is_read_only_here(effect.storage));
      };
      return lead(op) == 0 ||
             ((op.is("LoadTiled") || op.is("StoreLDSTile") || op.is("Assign") || op.get("ahead")) &&
              std::ranges::all_of(op.effects(), is_harmless));
    });
  }

  bool is_read_only_here(Coord storage) const {
    return std::ranges::all_of(users_of(storage), [&](Op user) {
      return !reads(user, storage) || order(loop_, user) == WS_CONTAINS;
    });
  }

  /// The stores just before `anchor` that start buffers for the loop alone.
  std::vector<Op> stores_before(Op anchor) const {
    std::vector<Op> stores;
    for (std::vector<Op> before; before = anchor.predecessors(), before.size() == 1;
         anchor = before[0]) {
      if (!before[0].is("StoreLDSTile") || !is_read_only_here(before[0].connection("lds")))
        break;
      stores.insert(stores.begin(), before[0]);
    }
    return stores;
  }

  /// The Assign just before the loop that gives a whole tile, such as a sum, its constant start.
  Op clearing_before_loop() const {
    const std::vector<Op> before = loop_.predecessors();
    if (before.size() != 1 || !before[0].is("Assign") || before[0].successors().size() != 1)
      return {};
    const Coord tile = before[0].connection("result");
    const auto is_early_user = [&](Op op) {
      return lead(op) > 0 && (reads(op, tile) || writes(op, tile));
    };
    return tile.is("WaveTile") && before[0].get("value").expr().opcode() == WS_LITERAL &&
                   std::ranges::none_of(schedule_.order, is_early_user)
               ? before[0]
               : Op();
  }

  void keep_storage_between_stages() {
    std::map<Coord, int64_t> first_lead;
    for (const Op op : schedule_.order) {
      op.unset("stage");
      for (const Effect& effect : op.effects())
        if (first_lead.emplace(effect.storage, lead(op)).first->second != lead(op))
          fresh_.erase(effect.storage);
    }
  }

  /// Makes successive steps use the copies of `storage` in turn.
  void rotate(Coord storage, int64_t copies) {
    unroll_ = std::lcm(unroll_, copies);
    const Expr turn = (step_ - begin_) % copies;
    Coord copy;
    if (storage.is("LDS")) {
      storage.set("slots", copies);
      if (const Value option = storage.get("sized_by"))
        storage.set("sized_by", fmt::format("{} or AddPrefetch.lds_buffers", option.string()));
    } else {
      copy = graph_.add_dimension(storage.name() + "_copy", copies, "Unroll");
      std::vector<Coord> dims = dims_of(storage);
      dims.insert(dims.begin(), copy);
      storage.set("dims", dims).set("sized_by", "AddPrefetch.depth");
    }
    for (const Op op : loop_.descendants()) {
      if (!is_in(storage_of(op), storage))
        continue;
      if (copy)
        reindex(op, {{copy, turn}});
      else
        op.set("slot", turn);
    }
  }

  void mask_past_end(Op load, Expr step) const {
    const Expr exists = less(step_, end_);
    load.set("valid", load.get("valid") ? load.get("valid").expr() & exists : exists);
    reindex(load, {{step_, step}});
  }

  /// Appends a copy of `op` for one step, which has no effect if that step does not exist.
  void add_guarded(Cloner& cloner, Op op, Expr step, bool surely_exists, const Region& region,
                   std::vector<Op>& ops) {
    // Indices were simplified within the counter's size, and mean nothing beyond it.
    if (!surely_exists && less(step, counter_.size()).is(0))
      return;
    Bindings at = step == counter_ ? Bindings{} : Bindings{{counter_, step}};
    if (overruns_)
      at.emplace_back(step_, step);
    const Op copy = cloner.clone(op, region, at);
    if (!surely_exists && overruns_ && copy.is("LoadTiled"))
      mask_past_end(copy, step);
    if (surely_exists || overruns_) {
      ops.push_back(copy);
      return;
    }
    const Expr exists = less(step, end_);
    if (!ops.empty() && ops.back() == last_guard_ &&
        last_guard_.get("condition").expr() == exists) {
      insert_after(last_guard_.body().ops().back(), copy);
      return;
    }
    last_guard_ = wrap({copy}, "Conditional", {{"condition", exists}});
    ops.push_back(last_guard_);
  }

  std::vector<Op> prologue(const Region& region) {
    std::vector<Op> ops;
    for (int64_t time = 0; time < schedule_.last_stage; ++time) {
      Cloner cloner = Cloner::with_fresh(fresh_);
      for (const Op op : schedule_.order)
        if (const int64_t step = time - schedule_.stage.at(op); step >= 0)
          add_guarded(cloner, op, begin_ + step, step == 0, region, ops);
    }
    return ops;
  }

  Op steady_state(const Region& region) {
    const Op loop = copy_of(loop_, region);
    Cloner cloner = Cloner::with_fresh({});
    std::vector<Op> ops;
    for (const Op op : schedule_.order)
      add_guarded(cloner, op, counter_ + lead(op), !overruns_ || lead(op) == 0, loop.body(), ops);
    chain(ops);
    return loop;
  }

  /// The last few steps, in which the early stages run out of work.
  std::vector<Op> drain(const Region& region, Expr first_step) {
    const int64_t most_steps = drained_stages() + unroll_ - 1;
    std::vector<Op> all;
    for (int64_t time = 0; time < most_steps; ++time) {
      Cloner cloner = Cloner::with_fresh(fresh_);
      std::vector<Op> ops;
      for (const Op op : schedule_.order)
        if (const int64_t step = time + lead(op); step < most_steps)
          add_guarded(cloner, op, first_step + step, overruns_ ? step == time : step == 0, region,
                      ops);
      if (overruns_)
        ops = {wrap(ops, "Conditional", {{"condition", less(first_step + time, end_)}})};
      all.insert(all.end(), ops.begin(), ops.end());
    }
    return all;
  }

  Graph graph_;
  Op loop_;
  Schedule schedule_;
  Coord counter_;
  Expr begin_;
  Expr end_;
  int64_t unroll_;
  std::set<Coord> fresh_; ///< registers that live within one stage of one step
  bool overruns_ = false;
  Coord step_; ///< that an operation works on
  Op last_guard_;
};

/// Loads cannot pass stores, so each step of a loop such as an epilogue's would wait for its own.
/// If the steps are independent and the tiles have room for them all, they are all issued
/// beforehand. Returns whether there were such loads.
bool load_all_steps_first(Op loop) {
  const Coord counter = loop.connection("counter");
  if (!loop.get("parallel").boolean_or(false) || !counter.is("Unroll") ||
      !loop.resolve("begin").is(0) || loop.resolve("end") != counter.size())
    return false;
  const Graph graph(loop.context());
  constexpr int64_t spare_bytes = 64 * 4; // about what the operands of a sum leave free
  int64_t bytes = 0;
  for (const Op op : loop.body().ops()) {
    const Coord tile = op.connection("tile");
    if (!op.is("LoadTiled") || op.get("at") || !is_in(dims_of(tile), counter))
      break;
    bytes += bytes_per_lane(tile);
    const std::string tensor = op.connection("tensor").name();
    if (bytes <= spare_bytes) {
      insert_before(loop, op);
      graph.remark("all rows of {} are loaded before the first store", tensor);
    } else {
      graph.remark("{} is loaded row by row: loading all rows first would take {} registers, and "
                   "{} are spare",
                   tensor, bytes / 4, spare_bytes / 4);
    }
  }
  return bytes > 0;
}

/// A plugin's own operation that through_wrappers() has left in place hides the loads inside it.
void warn_of_hidden_loads(Graph graph, Op loop) {
  for (const Op load : loop.descendants("LoadTiled"))
    if (is_wrapper(load.parent()))
      graph.warn("AddPrefetch cannot load {} ahead: it stands in a {} that holds or uses more",
                 load.connection("tensor").name(), load.parent().kind());
}

/// Returns whether it could.
bool pipeline(Graph graph, Op loop) {
  Schedule schedule = prefetch::plan(graph, loop);
  const std::string counter = loop.connection("counter").name();
  if (!is_seldom(loop) && !loop.descendants("Multiply").empty()) {
    warn_of_hidden_loads(graph, loop);
    if (!schedule.obstacle.empty() && !loop.descendants("StoreLDSTile").empty())
      graph.warn("AddPrefetch cannot pipeline the loop over %{}, so its products wait for its "
                 "loads: {}",
                 counter, schedule.obstacle);
  }
  if (!schedule.obstacle.empty() || schedule.last_stage == 0) {
    graph.remark("the loop over %{} is not pipelined: {}", counter,
                 schedule.obstacle.empty() ? "it has no load that can run ahead"
                                           : schedule.obstacle);
    return false;
  }
  std::string copies;
  for (const auto& [storage, count] : schedule.copies)
    copies += fmt::format(", {} copies of %{}", count, storage.name());
  graph.remark("the loop over %{} is pipelined: loads run {} step{} ahead{}", counter,
               schedule.last_stage, schedule.last_stage == 1 ? "" : "s", copies);
  Pipeliner(graph, loop, std::move(schedule)).run();
  return true;
}

/// Takes the outermost loops that can be pipelined. Returns whether any loop was a candidate.
bool pipeline_loops_in(Graph graph, const Region& region) {
  bool found = false;
  for (const Op op : region.ops()) {
    if (op.is("ForLoop"))
      found |= load_all_steps_first(op);
    if (is_stepping_loop(op) && op.connection("counter").size().facts().max > 1) {
      found = true;
      if (pipeline(graph, op))
        continue;
    }
    for (const Region& inner : regions_of(op))
      found |= pipeline_loops_in(graph, inner);
  }
  return found;
}

void add_prefetch(Graph graph) {
  if (!pipeline_loops_in(graph, graph.root().body()))
    graph.remark("no loop steps through a tensor, so none is pipelined");
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddPrefetch", .version = "1.0",
                 .summary = "Pipelines loops, so that loads are issued steps before their use",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options),
                 .excludes = "prefetched loops_unrolled synchronised lds_allocated addressed",
                 .establishes = "prefetched", .apply = entry<through_wrappers<add_prefetch>>)
