// Changes which tile each workgroup takes, so that those which run at the same time on one die
// share their operands in its cache. It only replaces edges, and results never depend on it.
#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"band", WS_OPTION_INTEGER, "4",
     "rows of tiles that consecutive workgroups walk down before they move to the next column"},
}};

/// Workgroups are dealt to the dies in turn. This gives each die one unbroken run of numbers.
Expr in_runs(Expr workgroup, Expr count, int64_t dies) {
  const Expr die = workgroup % dies;
  return die * (count / dies) + minimum(die, count % dies) + workgroup / dies;
}

void remap(Graph graph, Coord workgroup, Edge edge, int64_t band) {
  std::vector<Coord> indices = edge.outputs();
  const Coord row = indices[indices.size() - 2];
  const Coord column = indices.back();
  const auto bounded = [](Expr value) { return within(value, 0, UINT32_MAX); };
  const Coord number = graph.add_dimension("tile_number", workgroup.size());
  graph.add_edge("Map", {number},
                 {bounded(in_runs(workgroup, bounded(workgroup.size()),
                                  Target(graph)["dies"].integer_or(1)))});

  // The tiles are numbered row by row as before, and then dealt again within each band.
  const Coord plain_row = graph.add_dimension(row.name() + "_plain", row.size());
  const Coord plain_column = graph.add_dimension(column.name() + "_plain", column.size());
  indices.end()[-2] = plain_row;
  indices.back() = plain_column;
  edge.erase();
  graph.add_edge("Flatten", indices, {number});

  const Expr top = plain_row / band * band;
  const Expr place = bounded(plain_row % band * column.size() + plain_column);
  // Only the last band can be lower, so that every divisor is known at launch.
  const Expr is_whole = less_equal(top + band, row.size());
  const Expr rest = row.size() % band;
  const auto define = [&](Coord index, Expr value) {
    graph.add_edge("Map", {index},
                   {within(value, 0, std::max<int64_t>(index.size().facts().max - 1, 0))});
  };
  define(row, top + select(is_whole, place % band, place % rest));
  define(column, select(is_whole, place / band, place / rest));
}

void remap_workgroups(Graph graph) {
  const int64_t band = option_within(graph, "RemapWorkgroups.band", 1, 1024);
  for (const Op kernel : graph.ops("Kernel")) {
    // Only a matrix product reads anything twice.
    if (kernel.descendants("TensorContraction").empty() && kernel.descendants("Multiply").empty()) {
      graph.remark("the tiles keep their order: without a sum, they share no operands");
      continue;
    }
    bool is_remapped = false;
    for (const Coord workgroup : workgroups_of(kernel))
      if (const Edge edge = find_edge(workgroup, "Flatten");
          edge && edge.outputs().size() >= 2 &&
          kernel.get("grid").exprs() == std::vector{workgroup.size()}) {
        remap(graph, workgroup, edge, band);
        is_remapped = true;
      }
    if (is_remapped)
      graph.remark("each die takes one run of tiles, numbered down bands of {} rows", band);
    else
      graph.remark("the tiles keep their order: the grid is not made of their rows and columns");
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "RemapWorkgroups", .version = "1.0",
                 .summary = "Orders the tiles so that neighbours in time share a cache",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .excludes = "addressed",
                 .apply = entry<remap_workgroups>)
