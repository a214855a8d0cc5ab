// Drops the arguments that a kernel no longer uses.
#include <wavesmith/draft/arguments.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

void clean_kernel(Op kernel) {
  std::set<Coord> used;
  for (const Op op : kernel.descendants())
    visit_exprs(op.attributes(), [&](Expr expr) {
      for (const Coord coordinate : references(follow_edges(expr)))
        used.insert(coordinate);
    });
  std::vector<Coord> arguments = arguments_of(kernel);
  const size_t unused =
      std::erase_if(arguments, [&](Coord argument) { return !used.contains(argument); });
  if (unused != 0)
    kernel.set("arguments", arguments);
  Graph(kernel.context()).remark("dropped {} of {} arguments", unused, unused + arguments.size());
}

void clean_arguments(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    clean_kernel(kernel);
}

} // namespace

WAVESMITH_PLUGIN(.name = "CleanArguments", .version = "1.0",
                 .summary = "Drops unused kernel arguments", .role = WS_PASS, .needs = "addressed",
                 .apply = entry<clean_arguments>)
