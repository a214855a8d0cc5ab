// Spreads the tiles of a kernel that has no contraction over its lanes, in wide vectors.
#include <wavesmith/distribute.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

void lower_kernel(Graph graph, Op kernel) {
  Coord output;
  int64_t narrowest_bits = 64;
  for (const Op op : kernel.descendants()) {
    if (!is_global_access(op) || !op.connection("tile").is("MacroTile"))
      continue;
    narrowest_bits = std::min<int64_t>(narrowest_bits, bit_size(op.connection("tile").type()));
    if (op.is("StoreTiled") && !output)
      output = op.connection("tile");
  }
  if (!output)
    return;
  const std::vector<Coord> axes = axes_of(output);
  if (axes.empty()) {
    distribute_tiles(kernel, {});
    return;
  }
  const Target target(graph);
  const int64_t threads = kernel.get("waves").integer() * target.wave_size();
  const int64_t columns = axes.back().static_size();
  const int64_t vector =
      even_vector(element_count(axes) / columns, columns, threads,
                  target["global"]["max_access_bytes"].integer() * 8 / narrowest_bits);
  if (vector == 0)
    refuse("the tile %{} cannot be shared evenly by {} lanes", output.name(), threads);
  distribute_tiles(kernel, blocked(kernel, axes, vector, "tile"));
}

void lower_elementwise(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    lower_kernel(graph, kernel);
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerElementwise", .version = "1.0",
                 .summary = "Spreads the remaining tiles over lanes, in wide vectors",
                 .role = WS_PASS, .needs = "contractions_lowered", .establishes = "distributed",
                 .apply = entry<lower_elementwise>)
