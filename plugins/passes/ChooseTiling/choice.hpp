// What the tilings of kernels with and without a sum have in common.
#pragma once

#include <wavesmith/draft/tiling.hpp>

namespace wavesmith::tiling {

using Sizes = std::vector<int64_t>;

std::string show(const Sizes& sizes);

/// An option of `count` numbers. Empty if the user left the choice to us.
Sizes sizes_option(Graph graph, const char* name, size_t count);

void set_waves(Op kernel, const Sizes& waves);

/// Catches the hopeless early; the emitter has the last word on registers.
void check_registers(Graph graph, const Sizes& tile, const Sizes& waves, int64_t bytes);

void tile_contraction(Op kernel, Op contraction);
void tile_stream(Op kernel, Op store);

} // namespace wavesmith::tiling
