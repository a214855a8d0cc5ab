// Gives each region with matrix instructions one order, in which memory traffic is spread between
// them. Time is counted in multiplies: each operation gets a time, and the region is sorted by it.
#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>
#include <wavesmith/target.hpp>

#include <ranges>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 4> options{{
    {"lookahead_cycles", WS_OPTION_INTEGER, "256",
     "how many cycles of multiplies before its first use an operand is fetched; more takes more "
     "registers"},
    {"read_cycles", WS_OPTION_INTEGER, "32", "the cycles of multiplies between two LDS reads"},
    {"load_cycles", WS_OPTION_INTEGER, "512",
     "how long before the end of a step its last global load goes out, at most half of the step"},
    {"direct_cycles", WS_OPTION_INTEGER, "2048",
     "how long a step's direct loads are spread over, at most half of the step"},
}};

/// An option in cycles, as a number of multiplies.
int64_t time_option(Graph graph, const std::string& name, int64_t cycles) {
  return option_within(graph, "ScheduleMultiplyAndLDS." + name, 0, INT32_MAX) / cycles;
}

/// Traffic for a later step, which should start early but not all at once.
bool is_background(Op op) {
  const bool feeds_multiply = !of_kind(op.successors(), "Multiply").empty();
  return op.is("StoreLDSTile") || op.is("LoadTileDirect2LDS") ||
         (op.is("LoadTiled") && !feeds_multiply);
}

class Scheduler {
public:
  Scheduler(Graph graph, const Region& region, const std::vector<Op>& multiplies)
      : ops_(region.ops()), end_(std::ssize(multiplies)) {
    const int64_t cycles = Target(graph).instruction_of(multiplies.front()).cycles;
    lookahead_ = time_option(graph, "lookahead_cycles", cycles);
    // Reads that could not all keep their distance would be pushed far ahead, and hold registers.
    const int64_t reads = std::max<int64_t>(std::ssize(of_kind(ops_, "LoadLDSTile")), 1);
    read_gap_ = std::min(time_option(graph, "read_cycles", cycles), end_ / (2 * reads));
    last_load_ = std::max(end_ - time_option(graph, "load_cycles", cycles), end_ / 2);
    // A direct load has to land within the step, and a region may hold several of those.
    if (!of_kind(ops_, "LoadTileDirect2LDS").empty()) {
      last_load_ = end_ / 2;
      const int64_t steps = std::max<int64_t>(std::ssize(of_kind(ops_, "Barrier")), 1);
      direct_span_ = std::min(last_load_ / steps, time_option(graph, "direct_cycles", cycles));
    }
  }

  std::vector<Op> run() {
    find_deadlines();
    spread_background();
    delay_awaits();
    // No time is below a predecessor's, and the sort is stable, so every edge is respected.
    std::ranges::stable_sort(ops_, {}, [&](Op op) { return time_.at(op); });
    return ops_;
  }

private:
  /// How long before `later` an operation should go out.
  int64_t lead(Op op, Op later) const {
    if (later.is("Multiply"))
      return lookahead_ + 1;
    return later.is("Barrier") && is_lds_access(op) ? lookahead_ / 2 : 0;
  }

  void find_deadlines() {
    int64_t position = end_;
    std::set<int64_t> read_times;
    for (const Op op : std::views::reverse(ops_)) {
      const bool is_multiply = op.is("Multiply");
      int64_t latest = is_multiply ? --position : end_;
      for (const Op later : is_multiply ? std::vector<Op>() : op.successors())
        latest = std::min(latest, time_.at(later) - lead(op, later));
      if (op.is("LoadLDSTile")) {
        latest = std::min(latest, end_ - lookahead_ / 2);
        if (read_gap_ > 0)
          for (latest -= floor_mod(latest, read_gap_); !read_times.insert(latest).second;)
            latest -= read_gap_;
      }
      time_.emplace(op, latest);
    }
  }

  int64_t ready(Op op) const {
    int64_t time = INT64_MIN;
    for (const Op earlier : op.predecessors())
      time = std::max(time, time_.at(earlier));
    return time;
  }

  /// Operations of one kind, which go out at even distances.
  struct Stream {
    int64_t count = 0;
    int64_t done = 0;
    int64_t first = 0;
    int64_t last = 0;
    std::optional<int64_t> span; ///< after the first, in place of `last`

    int64_t next(int64_t ready) {
      first = done == 0 ? std::max<int64_t>(ready, -1) : first; // -1: before the first multiply
      return first + span.value_or(last - first) * done++ / count;
    }
  };

  void spread_background() {
    // Loads and stores have a stream each, and direct loads one after each barrier.
    std::map<std::pair<bool, Op>, Stream> streams;
    std::map<Op, Stream*> stream_of;
    Op barrier;
    for (const Op op : ops_) {
      barrier = op.is("Barrier") ? op : barrier;
      if (!is_background(op))
        continue;
      const bool is_direct = op.is("LoadTileDirect2LDS");
      Stream& stream = streams[{is_global_access(op), is_direct ? barrier : Op()}];
      stream_of.emplace(op, &stream);
      ++stream.count;
      stream.last = std::min(time_.at(op), last_load_);
      stream.span = is_direct ? std::optional(direct_span_) : std::nullopt;
    }
    for (const Op op : ops_) {
      int64_t& when = time_.at(op);
      if (is_background(op))
        when = std::min(when, stream_of.at(op)->next(ready(op)));
      else if (holds_up_background(op))
        when = std::min<int64_t>(when, -1);
      when = std::max(when, ready(op));
    }
  }

  /// Waiting any sooner than what follows needs it would only take time from the loads.
  void delay_awaits() {
    for (const Op op : std::views::reverse(ops_)) {
      const std::vector<Op> next = op.is("Await") ? op.successors() : std::vector<Op>();
      if (!next.empty())
        time_.at(op) =
            time_.at(std::ranges::min(next, {}, [&](Op later) { return time_.at(later); }));
    }
  }

  /// A barrier, or what stands between a load and its LDS store, goes as early as it can.
  static bool holds_up_background(Op op) {
    return !op.is("Multiply") && !op.is("LoadLDSTile") &&
           std::ranges::any_of(op.successors(), [](Op later) {
             return is_background(later) || (later.is("Barrier") && holds_up_background(later));
           });
  }

  std::vector<Op> ops_;
  int64_t end_;
  int64_t lookahead_;
  int64_t read_gap_;
  int64_t last_load_;
  int64_t direct_span_ = 0;
  std::map<Op, int64_t> time_;
};

std::string name_of(const Region& region) {
  const Op owner = region.owner();
  if (is_in_tail(owner))
    return "a tail";
  return owner.is("ForLoop") ? "the loop over %" + owner.connection("counter").name()
                             : "straight code";
}

void schedule_regions(Graph graph) {
  bool has_multiplies = false;
  for (const Region& region : all_regions(graph)) {
    const std::vector<Op> multiplies = of_kind(region.ops(), "Multiply");
    if (multiplies.empty())
      continue;
    has_multiplies = true;
    if (region.owner().get("scheduled").boolean_or(false)) {
      graph.remark("{} has its order already", name_of(region));
      continue;
    }
    const std::vector<Op> order = Scheduler(graph, region, multiplies).run();
    set_order(region, order);
    graph.remark("in {}, {} other operations are placed among {} multiplies", name_of(region),
                 order.size() - multiplies.size(), multiplies.size());
  }
  if (!has_multiplies)
    graph.remark("there are no multiplies to schedule around");
}

} // namespace

WAVESMITH_PLUGIN(.name = "ScheduleMultiplyAndLDS", .version = "1.0",
                 .summary = "Spreads loads and LDS traffic between the matrix instructions",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "single_accesses",
                 .apply = entry<schedule_regions>)
