// Gives each region with matrix instructions one order, in which memory traffic is spread between
// them. Time is counted in multiplies: each operation gets a time, and the region is sorted by it.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>
#include <wavesmith/target.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 2> options{{
    {"lookahead", WS_OPTION_INTEGER, "256",
     "how many cycles of multiplies before its first use an operand is fetched; more takes more "
     "registers"},
    {"spacing", WS_OPTION_INTEGER, "4",
     "the most multiplies between two global loads or LDS stores that nothing waits for"},
}};

int64_t count_option(Graph graph, const char* name) {
  const int64_t value = graph.option(name).integer();
  if (value < 0 || value > INT32_MAX)
    refuse("ScheduleMultiplyAndLDS.{} = {} must lie between 0 and {}", name, value, INT32_MAX);
  return value;
}

/// Traffic for a later step, which should start early but not all at once.
bool is_background(Op op) {
  const bool feeds_multiply = !of_kind(op.successors(), "Multiply").empty();
  return op.is("StoreLDSTile") || op.is("LoadTileDirect2LDS") ||
         (op.is("LoadTiled") && !feeds_multiply);
}

/// The latest time for each operation: `lookahead` before the first multiply that waits for it.
std::map<Op, int64_t> deadlines(const std::vector<Op>& ops, int64_t multiplies, int64_t lookahead) {
  std::map<Op, int64_t> deadline;
  int64_t position = multiplies;
  for (size_t i = ops.size(); i-- > 0;) {
    const bool is_multiply = ops[i].is("Multiply");
    int64_t latest = is_multiply ? --position : multiplies;
    for (const Op later : is_multiply ? std::vector<Op>() : ops[i].successors())
      latest = std::min(latest, deadline.at(later) - (later.is("Multiply") ? lookahead + 1 : 0));
    deadline.emplace(ops[i], latest);
  }
  return deadline;
}

void schedule(Graph graph, const Region& region) {
  std::vector<Op> ops = region.ops();
  const int64_t multiplies = std::ssize(of_kind(ops, "Multiply"));
  if (multiplies == 0 || region.owner().get("scheduled").boolean_or(false))
    return;
  // Background traffic is out within the first half, which leaves the second to cover its latency.
  const int64_t background = std::max<int64_t>(std::ranges::count_if(ops, is_background), 1);
  const int64_t spacing =
      std::min(count_option(graph, "spacing"), std::max<int64_t>(multiplies / 2 / background, 1));

  const int64_t cycles = Target(graph).instruction_of(of_kind(ops, "Multiply").front()).cycles;
  std::map<Op, int64_t> time =
      deadlines(ops, multiplies, count_option(graph, "lookahead") / cycles);
  int64_t next_background = -1; // just before the first multiply
  for (const Op op : ops) {
    int64_t ready = INT64_MIN;
    for (const Op earlier : op.predecessors())
      ready = std::max(ready, time.at(earlier));
    int64_t& when = time.at(op);
    if (is_background(op)) {
      when = std::min(when, std::max(next_background, ready));
      next_background = std::max(next_background, when + spacing);
    }
    when = std::max(when, ready);
  }
  // No time is below a predecessor's, and the sort is stable, so every edge is respected.
  std::ranges::stable_sort(ops, {}, [&](Op op) { return time.at(op); });
  set_order(region, ops);
}

void schedule_regions(Graph graph) {
  for (const Region& region : all_regions(graph))
    schedule(graph, region);
}

} // namespace

WAVESMITH_PLUGIN(.name = "ScheduleMultiplyAndLDS", .version = "1.0",
                 .summary = "Spreads loads and LDS traffic between the matrix instructions",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "single_accesses",
                 .apply = entry<schedule_regions>)
