// Raises a wave's priority while it is in a loop that multiplies, so that it goes ahead of waves
// that are still setting up or already storing.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"level", WS_OPTION_INTEGER, "1", "the priority inside the loop, from 1 to 3"},
}};

void raise_priority(Graph graph) {
  const int64_t level = graph.option("level").integer();
  if (level < 1 || level > 3)
    refuse("level must be from 1 to 3, not {}", level);

  int raised = 0;
  for (const Op loop : graph.ops("ForLoop")) {
    if (enclosing(loop, "ForLoop") || loop.descendants("Multiply").empty())
      continue;
    insert_before(loop, loop.region().add("SetPriority", {{"level", level}}));
    insert_after(loop, loop.region().add("SetPriority", {{"level", 0}}));
    ++raised;
  }
  if (raised == 0)
    graph.remark("no loop multiplies, so nothing changes");
  else
    graph.remark("loops raised to priority {}: {}", level, raised);
}

} // namespace

WAVESMITH_PLUGIN(.name = "MyPass", .version = "0.1",
                 .summary = "Raises the priority of loops that multiply", .role = WS_PASS,
                 WAVESMITH_OPTIONS(options), .needs = "single_accesses",
                 .apply = entry<raise_priority>)
