// Decides how much of the output each workgroup and each wave computes, and with what instruction.
// It only records the choice: `tile` and `waves` on dimensions, `instruction` on the contraction.
#include "range.hpp"

#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 8> options{{
    {"tile", WS_OPTION_INTEGERS, "[]",
     "rows, columns and depth of a workgroup's tile (no depth without a matrix product); [] "
     "chooses"},
    {"waves", WS_OPTION_INTEGERS, "[]", "waves along the rows and the columns; [] chooses"},
    {"instruction", WS_OPTION_INTEGERS, "[]",
     "m, n and k of the matrix instruction; [] takes the fastest that divides the tile"},
    {"large", WS_OPTION_BOOL, "true",
     "whether it may choose a tile that takes nearly all registers"},
    {"split", WS_OPTION_BOOL, "true", "whether its choice may count on SplitK to fill the device"},
    {"groups", WS_OPTION_BOOL, "false",
     "whether groups of waves multiply from LDS where the target lets them; needs AssignRoles"},
    {"cluster", WS_OPTION_INTEGER, "0",
     "workgroups that then share the copies of a tile; 0 chooses"},
    {"shrink", WS_OPTION_INTEGER, "0",
     "how many times to halve the tiles that it chooses; the host raises it if they do not fit"},
}};

/// The options speak of the matrix products if there are any, and else of the other kernels.
bool is_user_choice(Op kernel) {
  const Graph graph(kernel.context());
  if (std::ranges::any_of(graph.ops("Kernel"), [](Op any) { return bool(Chain::of(any)); }))
    return bool(Chain::of(kernel));
  if (!graph.ops("TensorContraction").empty())
    return !kernel.descendants("TensorContraction").empty();
  if (graph.ops("Reduce").empty())
    return true;
  const size_t given = graph.option("tile").items().size();
  if (given == 3)
    graph.remark("ChooseTiling.tile is not used: it has a depth, and there is no matrix product");
  return given != 0 && given != 3 && !kernel.descendants("Reduce").empty();
}

tiling::Wishes wishes_for(Op kernel) {
  constexpr int64_t most_halvings = 16;
  const Graph graph(kernel.context());
  const int64_t shrink = option_within(graph, "ChooseTiling.shrink", 0, most_halvings);
  if (!is_user_choice(kernel))
    return {.shrink = shrink};
  const size_t sides = kernel.descendants("TensorContraction").empty() ? 2 : 3;
  return {tiling::sizes_option(graph, "tile", sides), tiling::sizes_option(graph, "waves", 2),
          shrink};
}

void plan_variants(Graph graph) {
  std::map<Op, std::shared_ptr<SumEstimate>> estimates;
  tiling::plan_variants(graph, [&] {
    std::vector<tiling::Tuned> all;
    for (const Op kernel : graph.ops("Kernel"))
      if (const std::vector<Op> products = kernel.descendants("TensorContraction");
          !products.empty() && !Chain::of(kernel))
        if (auto tuned =
                tiling::try_contraction(kernel, products[0], wishes_for(kernel), estimates[kernel]))
          all.push_back(*std::move(tuned));
    return all;
  });
}

void choose_tiling(Graph graph) {
  if (graph.root().get("for_range"))
    plan_variants(graph);
  for (const Op kernel : graph.ops("Kernel")) {
    const std::vector<Op> contractions = kernel.descendants("TensorContraction");
    const std::vector<Op> stores = kernel.descendants("StoreTiled");
    const tiling::Wishes wishes = wishes_for(kernel);
    if (!contractions.empty() && tiling::tile_for_groups(kernel, wishes))
      continue;
    if (const std::optional<Chain> chain = Chain::of(kernel))
      tiling::tile_chain(kernel, *chain, wishes);
    else if (!contractions.empty())
      tiling::tile_contraction(kernel, contractions[0], wishes);
    else if (!kernel.descendants("Reduce").empty())
      tiling::tile_reductions(kernel, wishes);
    else if (!stores.empty())
      tiling::tile_stream(kernel, stores[0], wishes);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "ChooseTiling", .version = "1.0",
                 .summary = "Chooses the tile, the waves and the matrix instruction",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "nested",
                 .excludes = "tiled", .establishes = "tiling_chosen", .apply = entry<choose_tiling>)
