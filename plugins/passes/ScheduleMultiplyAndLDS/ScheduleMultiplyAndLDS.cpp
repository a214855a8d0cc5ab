// Gives each region with matrix instructions one order, in which vector work and memory traffic
// are spread between them.
#include "schedule.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/pressure.hpp>

using namespace wavesmith;
using namespace wavesmith::scheduling;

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

Distances distances_of(Graph graph) {
  const auto cycles = [&](const std::string& name) {
    return option_within(graph, "ScheduleMultiplyAndLDS." + name + "_cycles", 0, INT32_MAX);
  };
  return {cycles("lookahead"), cycles("read"), cycles("load"), cycles("direct")};
}

/// The waves of a SIMD multiply in turn, so fewer of each one's multiplies cover a latency.
Distances shared_by_waves(Distances distances, Op kernel) {
  const int64_t simds = Target(Graph(kernel.context()))["registers"]["simds"].integer();
  distances.lookahead /= ceil_div(kernel.get("waves").integer(), simds);
  return distances;
}

/// Operands are fetched less far ahead if the registers would not do otherwise.
std::vector<Op> fitting_order(const Region& region, Costs& costs, Distances distances,
                              const RegisterPressure& pressure) {
  // Code that seldom runs works out its addresses as it goes.
  const bool is_cold = is_in_tail(region.owner()) || is_seldom(region.owner());
  const int64_t least_lookahead = is_cold ? 0 : 32;
  const int64_t reserve = is_cold ? 2 * RegisterPressure::reserve : 0;
  // A chain's loads have only the step that they go out in.
  if (is_chained(region.owner()))
    distances.direct /= 16;
  std::vector<Op> order = schedule(region, costs, distances);
  while (distances.lookahead > least_lookahead && pressure.spare_with(region, order) < reserve) {
    distances.lookahead /= is_cold ? 16 : 2;
    order = schedule(region, costs, distances);
  }
  return order;
}

std::string name_of(const Region& region) {
  const Op owner = region.owner();
  if (is_in_tail(owner))
    return "a tail";
  return owner.is("ForLoop") ? "the loop over %" + owner.connection("counter").name()
                             : "straight code";
}

void schedule_regions(Graph graph) {
  const Distances distances = distances_of(graph);
  Costs costs(graph);
  std::map<Op, RegisterPressure> pressures;
  for (const Region& region : all_regions(graph)) {
    const size_t multiplies = of_kind(region.ops(), "Multiply").size();
    if (multiplies == 0)
      continue;
    const Op owner = region.owner();
    const Op kernel = owner.is("Kernel") ? owner : enclosing(owner, "Kernel");
    const RegisterPressure& pressure = pressures.try_emplace(kernel, kernel).first->second;
    if (owner.get("scheduled").boolean_or(false)) {
      graph.remark("{} has its order already", name_of(region));
      continue;
    }
    const std::vector<Op> order =
        fitting_order(region, costs, shared_by_waves(distances, kernel), pressure);
    set_order(region, order);
    graph.remark("in {}, {} other operations are placed among {} multiplies", name_of(region),
                 order.size() - multiplies, multiplies);
  }
  if (pressures.empty())
    graph.remark("there are no multiplies to schedule around");
}

} // namespace

WAVESMITH_PLUGIN(.name = "ScheduleMultiplyAndLDS", .version = "1.0",
                 .summary =
                     "Spreads vector work, loads and LDS traffic between the matrix instructions",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "single_accesses",
                 .apply = entry<through_wrappers<schedule_regions>>)
