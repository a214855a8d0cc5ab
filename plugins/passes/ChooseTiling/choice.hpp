// What the tilings of all kinds of kernel have in common.
#pragma once

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/tiling.hpp>

#include <bit>

namespace wavesmith::tiling {

using Sizes = std::vector<int64_t>;

/// To at least one unit.
inline int64_t rounded_up(int64_t size, int64_t unit) {
  return std::max<int64_t>(ceil_div(size, unit), 1) * unit;
}

inline int64_t power_of_two_from(int64_t size) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(size, 1))));
}

std::string show(const Sizes& sizes);

/// An option of `count` numbers. Empty if the user left the choice to us.
Sizes sizes_option(Graph graph, const char* name, size_t count);

void set_waves(Op kernel, const Sizes& waves);

/// Catches the hopeless early; the emitter has the last word on registers.
void check_registers(Graph graph, const Sizes& tile, const Sizes& waves, int64_t bytes);

/// What the options say about one kernel.
struct Wishes {
  Sizes tile;
  Sizes waves;
  int64_t shrink;
};

/// Returns whether the kernel suits that. If not, nothing has changed.
bool tile_for_groups(Op kernel, const Wishes& wishes);
void tile_contraction(Op kernel, Op contraction, const Wishes& wishes);
void tile_chain(Op kernel, const Chain& chain, const Wishes& wishes);
void tile_reductions(Op kernel, const Wishes& wishes);
void tile_stream(Op kernel, Op store, const Wishes& wishes);

/// How many neighbours along a row each lane must hold, for outputs whose elements share bytes.
int64_t least_vector(Op kernel);

/// In both files together.
int64_t registers_of_lane(const Target& target);

} // namespace wavesmith::tiling
