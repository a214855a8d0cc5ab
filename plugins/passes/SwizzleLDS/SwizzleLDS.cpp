// Permutes the vectors within each row of a row-major LDS buffer, so that the lanes of an access
// meet different banks. It is one edge: every access to the buffer follows it.
#include "search.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/plugin.hpp>

#include <bit>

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

/// The exclusive or of the masks that the bits of `row` choose. Masks that just move a field of
/// bits make one term.
Expr pattern_of(Expr row, const swizzle::Masks& masks) {
  Expr pattern = row.like(0);
  for (size_t bit = 0, end = 0; bit < masks.size(); bit = end) {
    const bool is_shift = std::has_single_bit(static_cast<uint64_t>(masks[bit]));
    for (end = bit + 1; is_shift && end < masks.size() && masks[end] == 2 * masks[end - 1];)
      ++end;
    pattern = pattern ^ (row / (int64_t{1} << bit) % (int64_t{1} << (end - bit)) * masks[bit]);
  }
  return pattern;
}

void swizzle_buffer(Graph graph, Coord lds, Coord position, const std::vector<Op>& users) {
  const Edge edge = position.definition();
  if (!edge || edge.kind() != "Tile" || edge.inputs().size() != 2) {
    graph.remark("%{} is not swizzled: it is not laid out in plain rows", lds.name());
    return;
  }
  std::vector<swizzle::Sample> samples;
  for (const Op op : users)
    if (is_access(op))
      add_once(samples, swizzle::sample_of(op));
  const int64_t vector = widest_vector(graph, "lds", lds.type());
  const int64_t vector_bytes = bytes_of(lds.type(), vector);
  const int64_t banks = std::ranges::max(samples, {}, &swizzle::Sample::banks).banks;
  const auto per_line = static_cast<int64_t>(
      std::bit_ceil(static_cast<uint64_t>(banks * 4 / instruction_bytes(lds.type(), vector))));

  // Rows that share a line of banks count as one, so that vectors can move anywhere in that line.
  const int64_t length = coordinate_of(edge.inputs()[1]).static_size();
  const int64_t rows = ceil_div(lds.get("size").integer(), length);
  const int64_t joined =
      per_line * vector % length == 0 ? std::gcd(per_line * vector / length, rows) : 1;
  const int64_t columns = joined * length;
  const Expr row = edge.inputs()[0] / joined;
  const Expr column = edge.inputs()[0] % joined * length + edge.inputs()[1];
  if (columns % (2 * vector) != 0) {
    graph.remark("%{} is not swizzled: its rows are not an even number of vectors", lds.name());
    return;
  }
  // An exclusive or stays inside the row only below the lowest set bit of the row's length.
  const int64_t period = std::gcd(columns / vector, per_line);
  const auto [masks, conflicts] = swizzle::search(
      {rows / joined, bytes_of(lds.type(), columns), vector_bytes, period}, samples);
  const Expr pattern = pattern_of(row, masks);
  if (conflicts > 0)
    graph.remark("no swizzle was found that frees %{} of all bank conflicts: at best, {} pairs of "
                 "lanes meet in a bank",
                 lds.name(), conflicts);
  else if (pattern.is(0))
    graph.remark("%{} has no bank conflicts as it is", lds.name());
  else
    graph.remark("%{} is swizzled in vectors of {} bytes, which leaves no bank conflicts",
                 lds.name(), vector_bytes);
  if (pattern.is(0))
    return;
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
  const std::vector<Coord> buffers = graph.coordinates("LDS");
  if (buffers.empty())
    graph.remark("there is no LDS buffer to swizzle");
  for (const Coord lds : buffers)
    if (const Coord position = shared_position(users[lds]))
      swizzle_buffer(graph, lds, position, users[lds]);
    else
      graph.remark("%{} is not swizzled: its accesses do not share one position", lds.name());
}

} // namespace

WAVESMITH_PLUGIN(.name = "SwizzleLDS", .version = "1.0",
                 .summary = "Permutes each LDS row so that reads avoid bank conflicts",
                 .role = WS_PASS, .excludes = "single_accesses addressed",
                 .apply = entry<swizzle_lds>)
