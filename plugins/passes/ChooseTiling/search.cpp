#include "search.hpp"

namespace wavesmith::tiling {

namespace {

using Waves = SumEstimate::Waves;
using Tile = SumEstimate::Tile;

constexpr int64_t longest_side = 256;
constexpr int64_t longest_in_a_wave = 160;
constexpr int64_t most_step_bytes = 64 << 10;
constexpr int64_t most_deep_step_bytes = 48 << 10;
constexpr std::array<Waves, 10> all_waves{
    {{2, 4}, {4, 2}, {1, 8}, {8, 1}, {2, 2}, {1, 4}, {4, 1}, {1, 2}, {2, 1}, {1, 1}}};

/// A side is worth trying if a shorter one would make more tiles, or if it stores in longer runs.
Sizes sides_for(std::optional<int64_t> size, int64_t unit) {
  const int64_t length = std::max<int64_t>(size.value_or(INT32_MAX), 1);
  Sizes sides;
  for (int64_t side = unit; side <= longest_side; side += unit)
    if (side == unit || ceil_div(length, side) < ceil_div(length, side - unit) ||
        (side % (4 * unit) == 0 && ceil_div(length, side) < ceil_div(length, side / 2)))
      sides.push_back(side);
  return sides;
}

/// Few waves are only for tiles that have no work for more, and eight only for large ones.
bool suits(const Search& search, const Tile& tile, const Waves& waves) {
  const int64_t count = waves[0] * waves[1];
  const int64_t area = tile[0] * tile[1] * search.products;
  const int64_t blocks = tile[0] * tile[1] / search.edge / search.edge;
  return tile[0] % (waves[0] * search.edge) == 0 && tile[1] % (waves[1] * search.edge) == 0 &&
         (search.block == 1 ||
          (tile[1] % search.block == 0 && std::has_single_bit(static_cast<uint64_t>(tile[1])))) &&
         count <= search.target["max_waves"].integer() &&
         (search.estimate.step().gains_from_own_operands() ||
          (std::max(tile[0] / waves[0], tile[1] / waves[1]) <= longest_in_a_wave &&
           std::max(waves[0], waves[1]) <= 4)) &&
         search.estimate.step().can_feed(tile, waves) &&
         (count == 8   ? area >= int64_t{64} * 128
          : count == 4 ? area <= longest_side * 192
                       : blocks <= (count == 2 ? 6 : 1)) &&
         search.estimate.step().narrowest_load(tile, waves) >= search.least_load_bytes;
}

/// The estimate sees little harm in a tile that is longer than its output, but there is no gain.
double overhang_cost(const Search& search, const Tile& tile) {
  double cost = 1;
  for (const size_t side : {0, 1})
    if (tile.at(side) - search.edge >=
        std::max<int64_t>(search.sizes.at(side).value_or(INT32_MAX), 1))
      cost *= 1.05;
  return cost;
}

/// Deep steps must leave LDS room for two.
bool has_room(const Search& search, const Tile& tile) {
  const int64_t bytes = search.estimate.step().step_bytes(tile);
  const int64_t lds = search.target["lds"]["bytes"].integer();
  if (tile[2] == search.depths.front())
    return bytes + search.estimate.step().least_ring_bytes(tile) <= lds && bytes <= most_step_bytes;
  return bytes <= std::min(lds / 2, most_deep_step_bytes) &&
         tile[2] <= search.sizes[2].value_or(INT32_MAX);
}

} // namespace

Sizes Search::fastest_tile(const Sizes& usual,
                           const std::function<bool(const Sizes&)>& fits) const {
  Sizes best = usual;
  double least = INFINITY;
  for (const Waves& waves : all_waves)
    for (const int64_t rows : sides_for(sizes[0], waves[0] * edge))
      for (const int64_t columns : sides_for(sizes[1], waves[1] * edge))
        for (const int64_t depth : depths) {
          const Tile tile{rows, columns, depth};
          if (!has_room(*this, tile) || !suits(*this, tile, waves) || !fits({rows, columns, depth}))
            continue;
          if (const double cycles =
                  estimate.best_plan(tile, waves, may_split).cycles * overhang_cost(*this, tile);
              cycles < least)
            std::tie(least, best) = std::pair(cycles, Sizes{rows, columns, depth});
        }
  return best;
}

Sizes Search::fastest_waves(const Sizes& tile, const Sizes& usual) const {
  // The largest tile is within a few registers of the limit, which the estimate cannot see.
  if (tile[0] * tile[1] * products >= longest_side * longest_side && !estimate.route().widens())
    return usual;
  const Tile own{tile[0], tile[1], tile[2]};
  Sizes best = usual;
  double least = INFINITY;
  for (const Waves& waves : all_waves)
    if (suits(*this, own, waves))
      if (const double cycles = estimate.best_plan(own, waves, may_split).cycles; cycles < least)
        std::tie(least, best) = std::pair(cycles, Sizes{waves[0], waves[1]});
  return best;
}

} // namespace wavesmith::tiling
