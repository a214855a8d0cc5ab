// Gives each iteration of a kernel's outer parallel loops to a workgroup of its own.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

/// The parallel loop over all of its counter that is the only operation in `kernel`, if any.
Op outer_parallel_loop(Op kernel) {
  const std::vector<Op> ops = kernel.body().ops();
  if (ops.size() != 1 || !ops[0].is("ForLoop") || !ops[0].get("parallel").boolean_or(false))
    return {};
  const bool is_whole = ops[0].resolve("begin").is(0) &&
                        ops[0].resolve("end") == follow_edges(ops[0].connection("counter").size());
  return is_whole ? ops[0] : Op();
}

void connect_kernel(Graph graph, Op kernel) {
  std::vector<Coord> indices;
  Expr count = graph.integer(1);
  while (const Op loop = outer_parallel_loop(kernel)) {
    const Coord counter = loop.connection("counter");
    const std::string name = counter.name();
    indices.push_back(
        graph.add_dimension(name.substr(0, name.rfind("_block")) + "_group", counter.size()));
    count = count * counter.size();
    replace(loop, loop.body().ops());
    replace_coordinate(counter, indices.back());
  }
  if (indices.empty()) {
    graph.remark("one workgroup does all the work: the kernel's body is not one parallel loop");
    return;
  }
  graph.remark("the grid has {} workgroups", count.text());
  // One axis of the grid carries them all, so that a Map edge can put them in any order.
  graph.add_edge("Flatten", indices, {graph.add_dimension("workgroup", count, "Workgroup")});
  kernel.set("grid", std::vector{count});
}

void connect_workgroups(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    if (std::ranges::all_of(kernel.get("grid").exprs(), [](Expr size) { return size.is(1); }))
      connect_kernel(graph, kernel);
}

} // namespace

WAVESMITH_PLUGIN(.name = "ConnectWorkgroups", .version = "1.0",
                 .summary = "Turns the outer parallel loops into a grid of workgroups",
                 .role = WS_PASS, .needs = "tiled", .excludes = "synchronised",
                 .apply = entry<connect_workgroups>)
