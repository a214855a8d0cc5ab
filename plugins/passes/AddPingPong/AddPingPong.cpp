// Makes the two waves of each SIMD take turns: while one multiplies, the other moves data. The loop
// alternates between the two kinds of work with a barrier after each, and half of the waves enter
// it one barrier late.
#include "phases.hpp"

#include <wavesmith/clone.hpp>
#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using namespace wavesmith::ping_pong;

namespace {

constexpr std::array<ws_option, 3> options{{
    {"phases", WS_OPTION_INTEGER, "0",
     "turns that each wave takes in one step of the loop; 0 chooses"},
    {"min_cycles", WS_OPTION_INTEGER, "256",
     "the shortest turn at the matrix unit that is worth its barriers"},
    {"load_cycles", WS_OPTION_INTEGER, "1500",
     "how long before its use a global load should go out"},
}};

struct Settings {
  int64_t phases;
  int64_t min_cycles;
  int64_t load_cycles;
};

/// Whether an Await is for a fixed slot, which nothing before it in the body uses.
bool opens(Op await, const std::vector<Op>& before) {
  const Effect slot = await.effects().back();
  const auto uses_slot = [&](Op op) { return touches(op, slot); };
  return await.resolve("slot").constant() && std::ranges::none_of(before, uses_slot);
}

/// A direct load must land a whole phase before it is read, since the reader may be a wave that is
/// ahead. So the Awaits that open the body close it instead.
Body body_of(Op loop, std::vector<Op>& opening_awaits) {
  Body body{.steps = 1};
  int64_t epoch = 0;
  for (const Op op : loop.body().ops()) {
    if (op.is("Barrier")) {
      ++epoch;
    } else if (op.is("Await") && opens(op, body.ops)) {
      opening_awaits.push_back(op);
    } else {
      body.ops.push_back(op);
      body.epoch.emplace(op, epoch);
    }
    if (const Coord lds = op.connection("lds"))
      body.steps = std::max(body.steps, lds.get("slots").integer_or(1));
  }
  for (const Op await : opening_awaits) {
    body.ops.push_back(await);
    body.epoch.emplace(await, epoch);
  }
  return body;
}

bool is_plain(Op op) {
  return op.is("Multiply") || op.is("Assign") || op.is("Barrier") ||
         (op.is("Await") && op.get("slot")) || (is_access(op) && !op.is("StoreTiled"));
}

void stagger(Op loop, const std::vector<Op>& opening_awaits) {
  const Region outside = loop.region();
  const Coord wave = wave_of(enclosing(loop, "Kernel"));
  const auto barrier_if = [&](Expr condition) {
    const Op conditional = outside.add("Conditional", {{"condition", condition}});
    conditional.body().add("Barrier");
    return conditional;
  };
  set_order(outside, outside.ops());
  for (const Op await : opening_awaits)
    insert_before(loop, copy_of(await, outside));
  insert_before(loop, outside.add("Barrier"));
  insert_before(loop, barrier_if(less_equal(wave.size() / 2, wave)));
  insert_after(loop, barrier_if(less(wave, wave.size() / 2)));
}

/// More turns keep fewer operands in registers, and a single buffer needs one to be refilled in.
/// But a turn should outlast the other wave's LDS reads with room to spare.
int64_t choose_phases(const Body& body, int64_t cycles) {
  constexpr int64_t roomy_turn = 512;
  return body.steps > 1 && cycles / body.steps < 4 * roomy_turn ? 2 : 4;
}

/// Returns why the loop was left alone, or nothing.
std::string take_turns(Graph graph, Op loop, const Settings& settings) {
  const Target target(graph);
  const std::vector<Op> ops = loop.body().ops();
  const int64_t waves = enclosing(loop, "Kernel").get("waves").integer();
  if (const int64_t needed = 2 * target["registers"]["simds"].integer(); waves != needed)
    return fmt::format("that needs two waves on each SIMD, {} in all, and there are {}", needed,
                       waves);
  if (!std::ranges::all_of(ops, is_plain) || loop.get("scheduled"))
    return "it holds more than loads, LDS accesses and multiplies, or has its order already";

  if (settings.phases == 0 && !suits_turns(loop))
    return "each wave has the registers to hide its own loads; `phases` overrides that";

  std::vector<Op> opening_awaits;
  const Body body = body_of(loop, opening_awaits);
  const std::vector<Op> multiplies = of_kind(ops, "Multiply");
  const int64_t cycles = std::ssize(multiplies) * target.instruction_of(multiplies[0]).cycles;
  const int64_t count =
      body.steps * (settings.phases != 0 ? settings.phases : choose_phases(body, cycles));
  const int64_t turn = count <= std::ssize(multiplies) ? cycles / count : 0;
  if (turn == 0 || turn < settings.min_cycles)
    return fmt::format("turns of {} cycles would be too short; min_cycles is {}", turn,
                       settings.min_cycles);
  const std::vector<Phase> phases = deal(body, {count, ceil_div(settings.load_cycles, 2 * turn)});
  if (phases.empty() || phases.front().multiplies.empty())
    return "it reads LDS too soon after writing it";

  std::ranges::for_each(of_kind(ops, "Barrier"), purge);
  std::vector<Op> order;
  for (const Phase& phase : phases)
    for (const std::vector<Op>* half : {&phase.memory, &phase.multiplies}) {
      order.insert(order.end(), half->begin(), half->end());
      order.push_back(loop.body().add("Barrier"));
    }
  set_order(loop.body(), order);
  loop.set("scheduled", true);
  stagger(loop, opening_awaits);
  graph.remark("waves take {} turns of {} cycles in the loop over %{}", count, turn,
               loop.connection("counter").name());
  return "";
}

void add_ping_pong(Graph graph) {
  const Settings settings{option_within(graph, "AddPingPong.phases", 0, 64),
                          option_within(graph, "AddPingPong.min_cycles", 0, INT32_MAX),
                          option_within(graph, "AddPingPong.load_cycles", 0, INT32_MAX)};
  bool has_candidate = false;
  for (const Op loop : graph.ops("ForLoop")) {
    const std::vector<Op> ops = loop.body().ops();
    if (of_kind(ops, "Multiply").empty() || of_kind(ops, "Barrier").empty())
      continue;
    has_candidate = true;
    if (const std::string obstacle = take_turns(graph, loop, settings); !obstacle.empty())
      graph.remark("waves do not take turns in the loop over %{}: {}",
                   loop.connection("counter").name(), obstacle);
  }
  if (!has_candidate)
    graph.remark("waves do not take turns: no loop has both multiplies and a barrier");
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddPingPong", .version = "1.0",
                 .summary = "Makes the two waves of each SIMD take turns at the matrix unit",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options),
                 .needs = "single_accesses synchronised",
                 .apply = entry<through_wrappers<add_ping_pong>>)
