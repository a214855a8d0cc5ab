// A tensor that each step of a tiled sum loads a tile of, and how AddLDS will fetch that.
#pragma once

#include <wavesmith/draft/contraction.hpp>
#include <wavesmith/draft/fetching.hpp>

namespace wavesmith {

class StepSource {
public:
  /// Rows, columns and depth.
  using Tile = std::array<int64_t, 3>;
  /// Along the rows and the columns.
  using Waves = std::array<int64_t, 2>;
  enum class Way { staged, ring, straight };

  StepSource(Op own_load, const Axes& axes)
      : load(own_load), bits(bit_size(load.connection("tile").type())) {
    for (size_t i = 0; i < axes.size(); ++i)
      blocks_.at(i) =
          is_in(axes_of(load.connection("tile")), axes[i]) ? block_length(load, axes[i]) : 0;
    const Coord side = axes[has(0) ? 0 : 1];
    is_ordered_ = (has(0) || has(1)) && has_interleaved_rows(load, side);
    constexpr int64_t usual_edge = 16;
    word_rows_ = is_ordered_ && Footprint(load).bits_to(side, usual_edge) < 32 ? 2 * usual_edge : 1;
    runs_along_depth_ =
        !is_ordered_ && has(2) && mentions(follow_edges(load.get("index").exprs().back()), axes[2]);
  }

  bool has(size_t axis) const { return blocks_.at(axis) != 0; }
  bool is_ordered() const { return is_ordered_; }
  bool is_scale() const { return blocks_[2] != 1; }
  /// How many positions along an axis share an element.
  int64_t block(size_t axis) const { return blocks_.at(axis); }

  int64_t bytes_in(const Tile& tile) const {
    return ceil_div(count(tile, 0) * count(tile, 1) * count(tile, 2) * bits, 8);
  }

  /// Whether a wave has no use for part of each word, though a wider wave would.
  bool wastes_words(const Tile& tile, const Waves& waves) const {
    const size_t side = has(0) ? 0 : 1;
    return tile.at(side) >= word_rows_ && tile.at(side) / waves.at(side) % word_rows_ != 0;
  }

  /// The waves that need each element.
  int64_t sharers(const Waves& waves) const {
    return (has(0) ? 1 : waves[0]) * (has(1) ? 1 : waves[1]);
  }

  /// `may_be_direct` says that LDS could be filled without registers.
  Way way(const Tile& tile, const Waves& waves, int64_t threads, bool may_be_direct) const {
    if (steps_at_once(tile) > 1)
      return Way::ring;
    const bool is_straight = is_ordered_ ? sharers(waves) <= (may_be_direct ? 1 : 2)
                                         : is_scale() || bytes_in(tile) < threads;
    return is_straight ? Way::straight : Way::staged;
  }

  int64_t steps_at_once(const Tile& tile) const {
    return runs_along_depth_ ? wavesmith::steps_at_once(rows(tile), bytes_in(tile) / rows(tile))
                             : 1;
  }

  /// What a step takes from L2, which gives whole sectors.
  int64_t fetched_bytes(const Tile& tile) const {
    constexpr int64_t sector = 64;
    if (!runs_along_depth_ && !is_ordered_ && !is_scale())
      return std::max(bytes_in(tile),
                      tile[2] * 2 * sector); // another die fetches the rest of a line
    const int64_t row_bytes = bytes_in(tile) / rows(tile);
    return bytes_in(tile) + (runs_along_depth_ && row_bytes < sector
                                 ? rows(tile) * (sector - row_bytes) / steps_at_once(tile)
                                 : 0);
  }

  Op load;
  int bits;

private:
  int64_t count(const Tile& tile, size_t axis) const {
    return has(axis) ? tile.at(axis) / std::gcd(tile.at(axis), blocks_.at(axis)) : 1;
  }
  int64_t rows(const Tile& tile) const { return count(tile, 0) * count(tile, 1); }

  std::array<int64_t, 3> blocks_{};
  bool is_ordered_;   ///< as the lanes want it
  int64_t word_rows_; ///< of a wave, for it to load whole words
  bool runs_along_depth_;
};

} // namespace wavesmith
