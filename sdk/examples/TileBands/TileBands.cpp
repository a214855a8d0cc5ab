// Takes the place of RemapWorkgroups. Each die gets one run of tiles, which goes down a band of
// rows before it moves to the next column, so that neighbours in time share their operands in its
// cache. The timing model chooses the band's height.
#include <wavesmith/find.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/target.hpp>

using namespace wavesmith;

namespace {

/// Defines a tile's row and column anew, in terms of its workgroup.
void number_in_bands(Coord row, Coord column, Coord workgroup, int64_t height) {
  const Graph graph(workgroup.context());
  // An index that is known to fit 32 bits is cheap to divide.
  const auto small = [](Expr value) { return within(value, 0, INT32_MAX); };
  // Workgroups are dealt to the dies in turn.
  const int64_t dies = Target(graph)["dies"].integer_or(1);
  const Expr count = small(workgroup.size());
  const Expr die = workgroup % dies;
  const Expr number = small(die * (count / dies) + minimum(die, count % dies) + workgroup / dies);

  const Expr length = small(maximum(column.size() * height, 1));
  const Expr top = small(number / length * height);
  const Expr place = number % length;
  const Expr rows = small(maximum(minimum(row.size() - top, height), 1)); // the last may be lower
  for (const auto& [index, value] : {std::pair{row, top + place % rows}, {column, place / rows}}) {
    if (const Edge old = index.definition())
      old.erase();
    graph.add_edge("Map", {index}, {within(value, 0, index.size().facts().max - 1)});
  }
}

void choose_bands(Graph graph, Coord row, Coord column, Coord workgroup) {
  int64_t best = 4; // for want of sizes
  std::optional<double> least;
  for (const int64_t height : {1, 2, 4, 8, 16}) {
    number_in_bands(row, column, workgroup, height);
    const Value seconds = graph.estimate()["seconds"];
    if (!seconds)
      break;
    graph.remark("bands of {} rows: {:.1f} microseconds, modelled", height, seconds.real() * 1e6);
    if (!least || seconds.real() < *least) {
      least = seconds.real();
      best = height;
    }
  }
  number_in_bands(row, column, workgroup, best);
  graph.report("band", best);
}

void order_tiles(Graph graph) {
  for (const Coord workgroup : graph.coordinates("Workgroup")) {
    const Edge edge = find_edge(workgroup, "Flatten");
    if (edge && edge.outputs().size() == 2)
      choose_bands(graph, edge.outputs()[0], edge.outputs()[1], workgroup);
    else
      graph.remark("%{} does not count rows and columns of tiles", workgroup.name());
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "TileBands", .version = "1.0",
                 .summary = "Orders the tiles in the bands that the timing model likes best",
                 .role = WS_PASS, .needs = "tiled", .excludes = "addressed",
                 .apply = entry<order_tiles>)
