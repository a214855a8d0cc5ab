// Permutes the vectors within each row of a row-major LDS buffer, so that lanes which read down a
// column meet different banks. It is one edge: every access to the buffer follows it.
#include <wavesmith/find.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/target.hpp>

using namespace wavesmith;

namespace {

/// The dimension that all the accesses to a buffer take as their position, if there is one.
Coord shared_position(const std::vector<Op>& users) {
  std::set<Coord> positions;
  for (const Op op : users)
    if (is_access(op))
      positions.insert(op.is("LoadTileDirect2LDS") || !op.get("position")
                           ? Coord()
                           : coordinate_of(op.get("position").expr()));
  return positions.size() == 1 ? *positions.begin() : Coord();
}

void swizzle(Graph graph, Coord lds, Coord position, const std::vector<Op>& users) {
  const Edge edge = position.definition();
  if (!edge || edge.kind() != "Tile" || edge.inputs().size() != 2)
    return;
  const Expr row = edge.inputs()[0];
  const Expr column = edge.inputs()[1];
  const int64_t columns = coordinate_of(column).static_size();

  const Value hardware = Target(graph)["lds"];
  const int64_t vector_bytes = hardware["max_access_bytes"].integer();
  const int64_t vector = vector_bytes * 8 / bit_size(lds.type());
  const int64_t per_line = hardware["banks"].integer() * 4 / vector_bytes;
  const int64_t per_row = columns % vector == 0 ? columns / vector : 1;
  // An exclusive or stays inside the row only below the lowest set bit of the row's length.
  const int64_t period = std::min(per_row & -per_row, per_line);
  if (period < 2) {
    graph.remark("%{} is not swizzled: its rows are not an even number of vectors", lds.name());
    return;
  }
  // Rows that share a line of banks already differ, so they share a pattern.
  const Expr pattern = row / (per_line / period) % period;
  // The plain position stays as it is, because a tensor or another buffer may use it too.
  const Coord swizzled = graph.add_dimension(lds.name() + "_swizzled", position.size());
  graph.add_edge("Map", {swizzled},
                 {row * columns + ((column / vector) ^ pattern) * vector + column % vector});
  for (const Op op : users)
    if (is_access(op))
      op.set("position", swizzled);
}

void swizzle_lds(Graph graph) {
  auto users = users_by_storage(graph);
  for (const Coord lds : graph.coordinates("LDS"))
    if (const Coord position = shared_position(users[lds]))
      swizzle(graph, lds, position, users[lds]);
}

} // namespace

WAVESMITH_PLUGIN(.name = "SwizzleLDS", .version = "1.0",
                 .summary = "Permutes each LDS row so that reads avoid bank conflicts",
                 .role = WS_PASS, .excludes = "single_accesses addressed",
                 .apply = entry<swizzle_lds>)
