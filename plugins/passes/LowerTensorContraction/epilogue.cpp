#include "epilogue.hpp"

#include <wavesmith/draft/contraction.hpp>

#include <bit>
#include <functional>

namespace wavesmith::lowering {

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
  const auto has_rows = [&](Op op) {
    return is_in(dims_of(op.connection(op.is("Assign") ? "result" : "tile")), row);
  };
  for (std::vector<Op> ops :
       runs_of(region, [](Op op) { return op.is("Assign") || is_global_access(op); })) {
    if (std::ranges::none_of(ops, is_global_access))
      continue;
    // What is the same for all rows depends on none of them, and is done once beforehand.
    const auto by_row = std::ranges::find_if(ops, has_rows);
    for (const Op op : std::vector(by_row, ops.end()))
      if (!has_rows(op))
        insert_before(*by_row, op);
    std::erase_if(ops, std::not_fn(has_rows));
    if (!ops.empty())
      wrap_in_loop(ops, row).set("parallel", true);
  }
}

} // namespace wavesmith::lowering
