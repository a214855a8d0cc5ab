#include "epilogue.hpp"

#include <wavesmith/draft/contraction.hpp>

#include <bit>

namespace wavesmith::lowering {

namespace {

/// What is the same for all rows depends on none of them, and is done once beforehand. So is the
/// start of a reduction, while whatever needs its result comes after all rows.
void loop_over_rows(const std::vector<Op>& ops, Coord row) {
  std::vector<Coord> totals;
  for (const Op reduce : of_kind(ops, "Reduce"))
    totals.push_back(result_of(reduce));
  std::vector<Op> before;
  std::vector<Op> inside;
  std::vector<Op> after;
  for (const Op op : ops) {
    const Coord tile = op.connection(op.is("Assign") ? "result" : "tile");
    if (!op.is("Reduce") && overlap(registers_of(op, false), totals)) {
      after.push_back(op);
      totals = joined(totals, registers_of(op, true));
    } else {
      (is_in(dims_of(tile), row) && !is_in(totals, tile) ? inside : before).push_back(op);
    }
  }
  if (inside.empty())
    return;
  for (const Op op : before)
    insert_before(inside.front(), op);
  for (const Op op : std::views::reverse(after))
    insert_after(inside.back(), op);
  const Op loop = wrap_in_loop(inside, row);
  if (totals.empty())
    loop.set("parallel", true);
}

} // namespace

int64_t rows_at_once(Op contraction, Coord columns, int64_t height) {
  constexpr int64_t spare_bytes = 128 * 4;
  const std::vector<Op> step = with_descendants(step_of(contraction));
  std::set<Coord> tiles;
  for (const Op op : enclosing(contraction, "Kernel").descendants())
    if (is_global_access(op) && !is_in(step, op))
      tiles.insert(op.connection("tile"));
  const int64_t elements = height * columns.static_size() / columns.get("waves").integer_or(1) /
                           Target(Graph(contraction.context())).wave_size();
  int64_t bytes = 0;
  for (const Coord tile : tiles)
    bytes += axes_of(tile).size() == 2 ? bytes_of(tile.type(), elements) : 0;
  return static_cast<int64_t>(
      std::bit_floor(std::max<uint64_t>(spare_bytes / std::max<int64_t>(bytes, 1), 1)));
}

void finish_row_by_row(const Region& region, Coord row) {
  for (const Op op : region.ops()) {
    if (op.is("Conditional"))
      finish_row_by_row(op.body(WS_ELSE), row);
    if (op.is("Conditional") || op.get("parallel").boolean_or(false))
      finish_row_by_row(op.body(), row);
  }
  const auto is_plain = [](Op op) {
    return op.is("Assign") || op.is("Reduce") || op.is("ReduceBlocks") || is_global_access(op);
  };
  for (const std::vector<Op>& ops : runs_of(region, is_plain))
    if (std::ranges::any_of(ops, [](Op op) { return !op.is("Assign"); }))
      loop_over_rows(ops, row);
}

} // namespace wavesmith::lowering
