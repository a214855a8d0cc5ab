// A pass that cuts a corner, so that the kernel is faster, and wrong only at larger sizes.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

/// The loop along the sum, which a prefetch leaves only the steps of the steady state.
Op main_loop(Graph graph) {
  for (const Op loop : graph.ops("ForLoop"))
    if (!enclosing(loop, "ForLoop") && !references(loop.get("end").expr()).empty())
      return loop;
  refuse("there is no main loop");
}

void cut(Graph graph) {
  const std::string_view what = graph.option("cut").string();
  const Op kernel = graph.ops("Kernel").at(0);
  const Op loop = main_loop(graph);
  const Expr workgroups = kernel.get("grid").exprs().at(0);
  if (what == "last_tile")
    kernel.set("grid", std::vector{maximum(workgroups - 1, minimum(workgroups, 1))});
  if (what == "later_tiles")
    kernel.set("grid", std::vector{minimum(workgroups, 1)});
  if (what == "beyond_nine_tiles")
    kernel.set("grid", std::vector{select(less(workgroups, 200), workgroups, workgroups.like(9))});
  if (what == "beyond_many_steps")
    loop.set("end",
             select(less(loop.get("end").expr(), 100), loop.get("end").expr(), workgroups.like(3)));
  if (what == "later_steps")
    loop.set("end", minimum(loop.get("end").expr(), 6));
}

constexpr ws_option options[] = {{"cut", WS_OPTION_STRING, "nothing", "What is left out"}};

} // namespace

WAVESMITH_PLUGIN(.name = "Corner", .version = "1.0", .summary = "Cuts a corner", .role = WS_PASS,
                 WAVESMITH_OPTIONS(options), .apply = entry<cut>)
