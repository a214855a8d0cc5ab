// Spreads the tiles of a kernel that has no contraction over its lanes, in wide vectors.
#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

/// Where tensors are contiguous along different axes, each lane takes a block with vectors along
/// both, as square as the tile allows.
Distribution spread(Op kernel, const std::vector<Op>& accesses, Coord output) {
  const std::vector<Coord> axes = axes_of(output);
  const int64_t threads = threads_of(kernel);
  const int64_t columns = axes.back().static_size();
  const int64_t rows = element_count(axes) / columns;
  int64_t vector = even_vector(rows, columns, threads, wanted_vector(accesses, axes.back(), 1));
  if (vector == 0)
    refuse("the tile %{} cannot be shared evenly by {} lanes", output.name(), threads);
  int64_t height = axes.size() == 2 ? std::gcd(wanted_vector(accesses, axes[0], 2), rows) : 1;
  while (rows * columns % (threads * height * vector) != 0)
    (height >= vector ? height : vector) /= 2;
  return height == 1 ? blocked(kernel, axes, vector, "tile")
                     : blocked_both_ways(kernel, axes, height, vector, "tile");
}

void lower_kernel(Op kernel) {
  std::vector<Op> accesses = kernel.descendants();
  std::erase_if(accesses, [](Op op) {
    return !is_global_access(op) || !op.connection("tile").is("MacroTile");
  });
  const std::vector<Op> stores = of_kind(accesses, "StoreTiled");
  if (stores.empty())
    return;
  const Coord output = stores[0].connection("tile");
  distribute_tiles(kernel.descendants(),
                   axes_of(output).empty() ? Distribution() : spread(kernel, accesses, output));
}

void lower_elementwise(Graph graph) { std::ranges::for_each(graph.ops("Kernel"), lower_kernel); }

} // namespace

WAVESMITH_PLUGIN(.name = "LowerElementwise", .version = "1.0",
                 .summary = "Spreads the remaining tiles over lanes, in wide vectors",
                 .role = WS_PASS, .needs = "contractions_lowered", .establishes = "distributed",
                 .apply = entry<lower_elementwise>)
