// Spreads the tiles of a kernel that has no contraction over its lanes, in wide vectors.
#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

/// At the expected sizes. Neighbouring lanes should then take neighbouring elements.
bool takes_no_vectors(Op access) {
  const Value global = Target(Graph(access.context()))["global"];
  return !global["unaligned_access"].boolean_or(false) &&
         expected_value(has_aligned_rows(access.connection("tensor"),
                                         global["max_access_bytes"].integer())) == 0 &&
         axes_of(access.connection("tile")).size() > 1 && contiguous_axis(access);
}

/// Where tensors are contiguous along different axes, each lane takes a block with vectors along
/// both, as square as the tile allows.
Distribution spread(Op kernel, const std::vector<Op>& accesses, Coord output) {
  const std::vector<Coord> axes = axes_of(output);
  const int64_t threads = threads_of(kernel);
  const int64_t columns = axes.back().static_size();
  const int64_t rows = element_count(axes) / columns;
  int64_t group = 1; // of elements that must be stored together
  for (const Op store : of_kind(accesses, "StoreTiled"))
    group = std::max(group, group_size(store.connection("tile").type()));
  int64_t vector = even_vector(rows, columns, threads,
                               std::ranges::any_of(accesses, takes_no_vectors)
                                   ? group
                                   : wanted_vector(accesses, axes.back(), 1));
  if (vector == 0)
    refuse("the tile %{} cannot be shared evenly by {} lanes", output.name(), threads);
  int64_t height = axes.size() == 2 ? std::gcd(wanted_vector(accesses, axes[0], 2), rows) : 1;
  while (rows * columns % (threads * height * vector) != 0)
    (height >= vector || (height > 1 && vector <= group) ? height : vector) /= 2;
  return height == 1 ? blocked(kernel, axes, vector, "tile")
                     : blocked_both_ways(kernel, axes, height, vector, "tile");
}

/// ChooseTiling has said how many lanes lie along each axis, and how long their vectors are.
Distribution as_chosen(Op kernel, const Axes& axes) {
  const Graph graph(kernel.context());
  const Expr thread = wave_of(kernel) * lane_of(graph).size() + lane_of(graph);
  Distribution distribution;
  std::vector<Coord> elements;
  for (const Coord axis : axes) {
    const int64_t lanes = axis.get("lanes").integer_or(1);
    const int64_t vector = axis.get("vector").integer_or(1);
    const auto digit = [&](const char* suffix, int64_t size, std::vector<Coord>& dims) -> Expr {
      return size == 1
                 ? graph.integer(0)
                 : dims.emplace_back(graph.add_dimension(stem(axis) + suffix, size, "Unroll"));
    };
    const Expr round = digit("_round", axis.static_size() / lanes / vector, distribution.dims);
    const Expr place = thread / axis.get("lane_step").integer_or(1) % lanes;
    distribution.layout.emplace(axis, (round * lanes + place) * vector +
                                          digit("_element", vector, elements));
  }
  distribution.dims = joined(distribution.dims, elements);
  return distribution;
}

void lower_kernel(Op kernel) {
  if (const std::vector<Op> reduces = kernel.descendants("Reduce");
      !reduces.empty() && reduces.front().connection("tile").is("MacroTile"))
    return distribute_tiles(kernel.descendants(), as_chosen(kernel, space_of(kernel)));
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

/// Elements that share bytes are stored together. Zeros fill up a row's last group.
void store_in_groups(Op store) {
  const Coord tensor = store.connection("tensor");
  const Coord tile = store.connection("tile");
  const int64_t group = group_size(tensor.type());
  std::vector<Expr> sizes = tensor.get("sizes").exprs();
  if (!sizes.empty() && !sizes.back().is_multiple_of(group)) {
    const Graph graph(store.context());
    const Coord filled =
        graph.add_coordinate("WaveTile", tile.name(), fields_of(tile.attributes()));
    const Expr inside = less(store.get("index").exprs().back(), sizes.back());
    insert_before(store,
                  add_assign(store.region(), filled, select(inside, tile, Expr(tile).like(0))));
    sizes.back() = ceil_div(sizes.back(), group) * group;
    store.connect("tile", filled)
        .connect("tensor",
                 graph.add_coordinate("Tensor", tensor.name(), fields_of(tensor.attributes()))
                     .set("sizes", sizes));
  }
  if (!Vectors(store, group).suit_tensor(false))
    refuse("{} is stored {} elements at a time, but with this ChooseTiling.tile no lane holds so "
           "many neighbours",
           tensor.name(), group);
}

void lower_elementwise(Graph graph) {
  std::ranges::for_each(graph.ops("Kernel"), lower_kernel);
  for (const Op store : graph.ops("StoreTiled"))
    if (bit_size(store.connection("tensor").type()) < 8 && !store.get("width") &&
        store.get("index"))
      store_in_groups(store);
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerElementwise", .version = "1.0",
                 .summary = "Spreads the remaining tiles over lanes, in wide vectors",
                 .role = WS_PASS, .needs = "contractions_lowered", .establishes = "distributed",
                 .apply = entry<lower_elementwise>)
