// The tiling of a kernel with no sum. Each lane gets a few of the widest accesses, which is enough
// to keep memory busy.
#include "choice.hpp"

#include <bit>

namespace wavesmith::tiling {

namespace {

constexpr int64_t elements_per_lane = 16;
constexpr int64_t block_bytes = 512; // of registers, in each lane

/// An axis other than the output's last along which some tensor of full rank is contiguous.
Coord crossing_axis(Op kernel, Coord columns) {
  for (const Op op : kernel.descendants())
    if (is_global_access(op) && is_in(axes_of(op.connection("tile")), columns))
      if (const Coord axis = contiguous_axis(op); axis && axis != columns)
        return axis;
  return {};
}

/// Each lane takes a square that is one vector long either way, if its registers allow.
Sizes crossing_tile(Op kernel, const Sizes& waves) {
  const Graph graph(kernel.context());
  int64_t edge = 1;
  int64_t bits = 0;
  for (const Op op : kernel.descendants())
    if (const Coord tile = op.connection("tile"); tile && axes_of(tile).size() >= 2) {
      edge = std::max(edge, widest_vector(graph, "global", tile.type()));
      bits += std::max(bit_size(tile.type()), 16);
    }
  // Each scalar but the last may leave its products in a tile too.
  int64_t scalars = 0;
  for (const Coord parameter : graph.coordinates("Parameter"))
    scalars += parameter.type() != WS_I64 ? 1 : 0;
  bits += std::max<int64_t>(scalars - 1, 0) * 32;
  while (edge > 1 && edge * edge * bits > block_bytes * 8)
    edge /= 2;
  const int64_t lanes = Target(graph).wave_size();
  const int64_t across = std::gcd(lanes, 8);
  return {waves[0] * lanes / across * edge, waves[1] * across * edge};
}

Sizes plain_tile(Coord rows, Coord columns, int64_t threads) {
  const int64_t elements = threads * elements_per_lane;
  const auto rounded_up = [&](Coord axis) {
    const auto size = static_cast<uint64_t>(expected_size(axis).value_or(elements));
    return std::gcd(static_cast<int64_t>(std::bit_ceil(size)), elements);
  };
  if (!rows)
    return {1, elements};
  int64_t height = std::min<int64_t>(rounded_up(rows), 8);
  // Short rows leave room for more of them.
  if (const std::optional<int64_t> width = expected_size(columns); width && *width < elements / 8)
    height = elements / std::max(rounded_up(columns), elements_per_lane);
  return {height, elements / height};
}

} // namespace

void tile_stream(Op kernel, Op store) {
  const Graph graph(kernel.context());
  const std::vector<Coord> axes = coordinates_of(store.get("index"));
  Sizes waves = sizes_option(graph, "waves", 2);
  Sizes tile = sizes_option(graph, "tile", 2);
  if (axes.empty())
    return;
  if (waves.empty())
    waves = {2, 2};
  set_waves(kernel, waves);
  const int64_t threads = waves[0] * waves[1] * Target(graph).wave_size();

  const Coord columns = axes.back();
  const Coord crossing = crossing_axis(kernel, columns);
  const Coord rows = crossing || axes.size() < 2 ? crossing : axes[axes.size() - 2];
  if (tile.empty())
    tile = crossing ? crossing_tile(kernel, waves) : plain_tile(rows, columns, threads);
  if (!rows && tile[0] != 1)
    refuse("ChooseTiling.tile = {} has several rows, but the output has one", show(tile));
  if (tile[0] * tile[1] % threads != 0)
    refuse("ChooseTiling.tile = {} must give each of the {} lanes equally many elements",
           show(tile), threads);
  check_registers(graph, tile, waves, tile[0] * tile[1] * 4);
  columns.set("tile", tile[1]);
  if (rows)
    rows.set("tile", tile[0]);
  graph.remark("tiles of {}{} along {}{}, on {} waves, with {} elements in each lane{}",
               rows ? fmt::format("{} x ", tile[0]) : "", tile[1],
               rows ? rows.name() + " and " : "", columns.name(), waves[0] * waves[1],
               tile[0] * tile[1] / threads,
               crossing ? "; some tensors are contiguous along either index" : "");
}

} // namespace wavesmith::tiling
