// Decides how much of the output each workgroup and each wave computes, and with what instruction.
// It only records the choice: `tile` and `waves` on dimensions, `instruction` on the contraction.
#include "choice.hpp"

#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 5> options{{
    {"tile", WS_OPTION_INTEGERS, "[]",
     "rows, columns and depth of a workgroup's tile (no depth without a sum); [] chooses"},
    {"waves", WS_OPTION_INTEGERS, "[]", "waves along the rows and the columns; [] chooses"},
    {"instruction", WS_OPTION_INTEGERS, "[]",
     "m, n and k of the matrix instruction; [] takes the fastest that divides the tile"},
    {"large", WS_OPTION_BOOL, "true",
     "whether it may choose a tile that takes nearly all registers"},
    {"split", WS_OPTION_BOOL, "true", "whether its choice may count on SplitK to fill the device"},
}};

void choose_tiling(Graph graph) {
  for (const Op kernel : graph.ops("Kernel")) {
    const std::vector<Op> contractions = kernel.descendants("TensorContraction");
    const std::vector<Op> stores = kernel.descendants("StoreTiled");
    if (contractions.size() > 1)
      refuse("a kernel can hold only one TensorContraction");
    if (!contractions.empty())
      tiling::tile_contraction(kernel, contractions[0]);
    else if (!stores.empty())
      tiling::tile_stream(kernel, stores[0]);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "ChooseTiling", .version = "1.0",
                 .summary = "Chooses the tile, the waves and the matrix instruction",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .excludes = "tiled",
                 .establishes = "tiling_chosen", .apply = entry<choose_tiling>)
