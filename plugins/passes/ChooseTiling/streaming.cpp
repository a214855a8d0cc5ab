// The tiling of a kernel with no reduction. Each lane gets a few of the widest accesses, which is
// enough to keep memory busy.
#include "choice.hpp"

namespace wavesmith::tiling {

namespace {

constexpr int64_t usual_elements = 16; // in each lane
constexpr int64_t block_bytes = 512;   // of registers, in each lane

/// An axis other than the output's last along which some tensor of full rank is contiguous.
Coord crossing_axis(Op kernel, Coord columns) {
  for (const Op op : kernel.descendants())
    if (is_global_access(op) && is_in(axes_of(op.connection("tile")), columns))
      if (const Coord axis = contiguous_axis(op); axis && axis != columns)
        return axis;
  return {};
}

/// Each lane takes a square that is one vector long either way, if its registers allow.
Sizes crossing_tile(Op kernel, const Sizes& waves, int64_t shrink) {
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
  edge = std::max(edge >> shrink, least_vector(kernel));
  const int64_t lanes = Target(graph).wave_size();
  const int64_t across = std::gcd(lanes, 8);
  return {waves[0] * lanes / across * edge, waves[1] * across * edge};
}

/// Many tensors leave room for fewer elements of each.
int64_t elements_per_lane(Op kernel, int64_t shrink) {
  int64_t bits = 0;
  for (const Op op : kernel.descendants())
    if (is_global_access(op))
      bits += std::max(bit_size(op.connection("tile").type()), 16);
  int64_t elements = usual_elements;
  while (elements * bits > block_bytes * 8)
    elements /= 2;
  return std::max(elements >> shrink, least_vector(kernel));
}

/// The least power of two that holds an axis, up to `most`.
int64_t room_for(Coord axis, int64_t most) {
  return std::gcd(power_of_two_from(expected_size(axis).value_or(most)), most);
}

Sizes plain_tile(Coord rows, Coord columns, int64_t elements, int64_t least_width) {
  if (!rows)
    return {1, elements};
  int64_t height = std::min<int64_t>(room_for(rows, elements), 8);
  // Short rows leave room for more of them.
  if (const std::optional<int64_t> width = expected_size(columns); width && *width < elements / 8)
    height = elements / room_for(columns, elements);
  height = std::clamp<int64_t>(elements / least_width, 1, height);
  return {height, elements / height};
}

/// What the rows are too few to fill of the tile goes to the axes before them.
void pass_on_spare_rows(Axes axes) {
  for (axes.pop_back(); axes.size() > 1; axes.pop_back()) {
    const int64_t tile = axes.back().get("tile").integer_or(1);
    const int64_t needed = room_for(axes.back(), tile);
    if (needed == tile)
      return;
    axes.back().set("tile", needed);
    axes.end()[-2].set("tile", tile / needed);
  }
}

} // namespace

void tile_stream(Op kernel, Op store, const Wishes& wishes) {
  const Graph graph(kernel.context());
  const Axes axes = axes_of(store.connection("tile"));
  const Sizes waves = wishes.waves.empty() ? Sizes{2, 2} : wishes.waves;
  Sizes tile = wishes.tile;
  if (axes.empty())
    return;
  set_waves(kernel, waves);
  const int64_t threads = threads_of(kernel);

  const Coord columns = axes.back();
  const Coord crossing = crossing_axis(kernel, columns);
  const Coord rows = crossing || axes.size() < 2 ? crossing : axes[axes.size() - 2];
  if (tile.empty()) {
    const int64_t least = least_vector(kernel);
    const int64_t block = power_of_two_from(block_along({kernel}, columns));
    tile = crossing ? crossing_tile(kernel, waves, wishes.shrink)
                    : plain_tile(rows, columns, threads * elements_per_lane(kernel, wishes.shrink),
                                 std::max(least, block));
    // A mask within a block would keep elements that share bytes from being stored together.
    if (crossing && least > 1 && columns.size().constant()) {
      const int64_t width = std::max(room_for(columns, tile[1]), least);
      tile = {tile[0] * tile[1] / width, width};
    }
    kernel.set("can_shrink", tile[0] * tile[1] > threads * least * (crossing ? least : 1));
  }
  if (!rows && tile[0] != 1)
    refuse("ChooseTiling.tile = {} has several rows, but the output has one", show(tile));
  if (tile[0] * tile[1] % threads != 0)
    refuse("ChooseTiling.tile = {} must give each of the {} lanes equally many elements",
           show(tile), threads);
  check_registers(graph, tile, waves, tile[0] * tile[1] * 4);
  columns.set("tile", tile[1]);
  if (rows)
    rows.set("tile", tile[0]);
  if (wishes.tile.empty() && !crossing)
    pass_on_spare_rows(axes);
  for (const Coord axis : wishes.tile.empty() ? axes : Axes())
    if (const int64_t block = block_along({kernel}, axis); block > 1)
      axis.set("tile", std::lcm(axis.get("tile").integer_or(1), block));
  graph.remark("tiles of {}{} along {}{}, on {} waves, with {} elements in each lane{}",
               rows ? fmt::format("{} x ", tile[0]) : "", tile[1],
               rows ? rows.name() + " and " : "", columns.name(), waves[0] * waves[1],
               tile[0] * tile[1] / threads,
               crossing ? "; some tensors are contiguous along either index" : "");
}

} // namespace wavesmith::tiling
