// Replaces each access and each Multiply of a whole tile by a chain of single instructions. An
// Assign in a loop with multiplies is cut up as well, so that it can be scheduled between them.
#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/target.hpp>

using namespace wavesmith;

namespace {

/// The dims that a Multiply repeats over. Those that the accumulator lacks come first, so that
/// neighbouring instructions do not wait for each other's results. But a far larger operand is
/// gone through only once, so that little of it is in registers at a time.
std::vector<Coord> repeated_dims(Graph graph, Op multiply) {
  const MatrixInstruction instruction = Target(graph).instruction_of(multiply);
  std::vector<Coord> dims;
  for (const auto& [role, layout] : instruction.roles()) {
    const Coord tile = multiply.connection(role);
    if (!tile)
      continue;
    const std::vector<Coord> operand = operand_dims(tile, layout.elements());
    for (const Coord dim : dims_of(tile))
      if (!is_in(operand, dim))
        add_once(dims, dim);
  }
  const std::vector<Coord> results = dims_of(multiply.connection("accumulator"));
  std::ranges::stable_partition(dims, [&](Coord dim) { return !is_in(results, dim); });
  const auto size_of = [&](const char* role) { return bytes_per_lane(multiply.connection(role)); };
  constexpr int64_t most_bytes = 48 * 4;
  const bool is_a = size_of("a") > size_of("b");
  const int64_t larger = size_of(is_a ? "a" : "b");
  if (larger > most_bytes &&
      (element_count(without(dims, results)) == 1 || larger >= 4 * size_of(is_a ? "b" : "a")))
    std::ranges::stable_partition(dims, [&](Coord dim) {
      return !is_in(dims_of(multiply.connection(is_a ? "b" : "a")), dim);
    });
  return dims;
}

/// Each piece keeps enough elements for the emitter to compute whole registers, and pairs of them.
std::vector<Coord> outer_dims(Op assign) {
  const Coord result = assign.connection("result");
  const auto is_view = [](Coord tile) { return bool(find_edge(tile, "View")); };
  const Op loop = assign.parent();
  if (!result.is("WaveTile") || !loop.is("ForLoop") ||
      std::ranges::none_of(loop.descendants("Multiply"),
                           [&](Op op) { return op.parent() == loop; }) ||
      std::ranges::any_of(storage_of(assign), is_view))
    return {};
  // A chain has so much vector work that it must be spread evenly.
  const int64_t least_elements = is_chained(loop) ? 2 : 4;
  std::vector<Coord> dims = open_dims(assign, dims_of(result));
  for (int64_t elements = 1;
       !dims.empty() && (elements < least_elements || bytes_of(result.type(), elements) < 4);
       dims.pop_back())
    elements *= dims.back().static_size();
  return dims;
}

void unroll(Op op, const std::vector<Coord>& all_dims) {
  const std::vector<Coord> dims = open_dims(op, all_dims);
  if (dims.empty())
    return;
  const Bindings fixed = bindings_of(op);
  const int64_t count = element_count(dims);
  const int64_t width = op.get("width").integer_or(1);
  std::vector<Op> copies;
  for (int64_t position = 0; position < count; position += width) {
    Bindings bindings = element_at(dims, position);
    bindings.insert(bindings.begin(), fixed.begin(), fixed.end());
    copies.push_back(copy_of(op, op.region()));
    set_bindings(copies.back(), bindings);
  }
  chain(copies);
  connect_all_pairs(op.predecessors(), {copies.front()});
  connect_all_pairs({copies.back()}, op.successors());
  op.erase();
}

void unroll_tiles(Graph graph) {
  for (const Op op : graph.ops()) {
    if (const Coord tile = op.connection("tile");
        op.is("StoreTiled") && !op.get("width") && bit_size(tile.type()) < 8)
      op.set("width", group_size(tile.type()));
    if (op.is("Multiply"))
      unroll(op, repeated_dims(graph, op));
    else if (is_access(op))
      unroll(op, dims_of(op.connection("tile")));
    else if (op.is("Assign"))
      unroll(op, outer_dims(op));
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "UnrollTiles", .version = "1.0",
                 .summary = "Makes each access and each Multiply a single instruction",
                 .role = WS_PASS, .needs = "distributed loops_unrolled synchronised",
                 .establishes = "single_accesses", .apply = entry<through_wrappers<unroll_tiles>>)
