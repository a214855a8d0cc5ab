// Changes which tile each workgroup takes, so that those which run at the same time on one die
// share their operands in its cache. It only replaces edges, and results never depend on it.
#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"band", WS_OPTION_INTEGER, "0",
     "rows of tiles that consecutive workgroups walk down before they move to the next column; 0 "
     "chooses"},
}};

Expr bounded(Expr value) { return within(value, 0, UINT32_MAX); }

/// Tiles of unequal work go to the dies in turn, which keeps those even. A band of batches runs
/// side by side, so that all their long tiles start before their short ones. A narrow band shares
/// more in the caches. But where it has few tiles, or is the last, its long ones would end late.
void interleave_batches(Graph graph, Coord workgroup, Edge edge, int64_t given) {
  constexpr int64_t wide = 16;
  std::vector<Coord> batches = edge.outputs();
  const Coord rows = batches.back();
  batches.pop_back();
  Expr count = graph.integer(1);
  for (const Coord index : batches)
    count = count * index.size();
  count = bounded(count);
  edge.erase();
  const Coord batch = graph.add_dimension("batch", count);
  graph.add_edge("Flatten", batches, {batch});

  const Expr band = given != 0 ? graph.integer(given)
                               : select(less(rows.size(), 2 * wide), graph.integer(wide),
                                        graph.integer(wide / 2));
  const Expr early = maximum(count - wide, 0) / band * band;
  const Expr last_band = maximum(count - early, 1);
  const Expr length = bounded(maximum(rows.size() * band, 1));
  const Expr is_early = less(workgroup, bounded(early * rows.size()));
  const Expr late = bounded(maximum(workgroup - bounded(early * rows.size()), 0));
  const auto define = [&](Coord index, Expr value) {
    graph.add_edge("Map", {index},
                   {within(value, 0, std::max<int64_t>(index.size().facts().max - 1, 0))});
  };
  define(batch,
         select(is_early, workgroup / length * band + workgroup % band, early + late % last_band));
  define(rows, select(is_early, workgroup % length / band, late / last_band));
  graph.remark("the tiles of several batches take turns");
}

void remap(Graph graph, Op kernel, Coord workgroup, Edge edge, int64_t band) {
  const bool is_chain = Chain::of(kernel).has_value();
  if (kernel.get("uneven").boolean_or(false))
    return is_chain ? interleave_batches(graph, workgroup, edge, band)
                    : graph.remark("the tiles keep their order: their work is unequal");
  const std::vector<Coord> indices = edge.outputs();
  const Coord number = graph.add_dimension("tile_number", workgroup.size());
  graph.add_edge("Map", {number}, {bounded(in_runs(workgroup, bounded(workgroup.size())))});
  edge.erase();
  // Only the tiles of one batch share anything in a chain.
  if (is_chain && band == 0) {
    graph.add_edge("Flatten", indices, {number});
    return graph.remark("each die takes one run of tiles");
  }
  // Where some rows of the grid are empty, tall runs keep the dies even, as few rounds need.
  constexpr int64_t tall_band = 20;
  // One die needs no such care, and the rows of different groups share nothing.
  if (band == 0 && kernel.get("gaps") && Target(graph)["dies"].integer_or(1) == 1)
    band = band_for(std::nullopt);
  if (band == 0 && kernel.get("gaps") &&
      expected_size(indices.end()[-2]).value_or(INT32_MAX) <= 5 * tall_band)
    band = tall_band;
  number_in_bands(indices, number, band);
  graph.remark("each die takes one run of tiles, numbered down bands of {} rows",
               band != 0 ? band : band_for(expected_size(indices.end()[-2])));
}

/// The kernels of a split sum deal the tiles out themselves, by these numbers. Returns whether
/// there were any.
bool band_tile_numbers(Graph graph, int64_t band) {
  bool found = false;
  for (const Coord number : graph.coordinates("Dimension")) {
    const Edge edge = number.get("numbers_tiles") ? find_edge(number, "Flatten") : Edge();
    if (!edge)
      continue;
    const std::vector<Coord> indices = edge.outputs();
    edge.erase();
    number.set("numbers_tiles", Value());
    number_in_bands(indices, number, band);
    if (!std::exchange(found, true))
      graph.remark("the tiles of a split sum are numbered down bands of {} rows",
                   band != 0 ? band : band_for(expected_size(indices.end()[-2])));
  }
  return found;
}

void remap_workgroups(Graph graph) {
  const int64_t band = option_within(graph, "RemapWorkgroups.band", 0, 1024);
  const bool has_split_sums = band_tile_numbers(graph, band);
  for (const Op kernel : graph.ops("Kernel")) {
    // Only a matrix product reads anything twice.
    if (kernel.descendants("TensorContraction").empty() && kernel.descendants("Multiply").empty()) {
      if (!has_split_sums)
        graph.remark("the tiles keep their order: without a sum, they share no operands");
      continue;
    }
    bool is_remapped = false;
    for (const Coord workgroup : workgroups_of(kernel))
      if (const Edge edge = find_edge(workgroup, "Flatten");
          edge && edge.outputs().size() >= 2 &&
          kernel.get("grid").exprs() == std::vector{workgroup.size()}) {
        remap(graph, kernel, workgroup, edge, band);
        is_remapped = true;
      }
    if (!is_remapped && !has_split_sums)
      graph.remark("the tiles keep their order: the grid is not made of their rows and columns");
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "RemapWorkgroups", .version = "1.0",
                 .summary = "Orders the tiles so that neighbours in time share a cache",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .excludes = "addressed",
                 .apply = entry<remap_workgroups>)
