#include "epilogue.hpp"

#include <wavesmith/rewire.hpp>

#include <functional>

namespace wavesmith::lowering {

namespace {

/// By now the operands' registers are free, and there are about this many of them.
constexpr int64_t spare_bytes = 64 * 4;

/// Loads cannot pass stores, so each row would wait for its own. Those that there is room for are
/// therefore issued for all rows at once.
std::set<Op> loads_for_all_rows(const std::vector<Op>& ops) {
  std::set<Op> loads;
  int64_t bytes = 0;
  for (const Op op : ops) {
    if (!op.is("LoadTiled"))
      break;
    const Coord tile = op.connection("tile");
    bytes += bytes_of(tile.type(), element_count(dims_of(tile)));
    if (bytes <= spare_bytes)
      loads.insert(op);
  }
  return loads;
}

} // namespace

void finish_row_by_row(const Region& region, Coord row) {
  for (const Op op : region.ops()) {
    if (op.is("Conditional"))
      finish_row_by_row(op.body(WS_ELSE), row);
    if (op.is("Conditional") || op.get("parallel").boolean_or(false))
      finish_row_by_row(op.body(), row);
  }
  for (std::vector<Op> ops :
       runs_of(region, [](Op op) { return op.is("Assign") || is_global_access(op); })) {
    if (std::ranges::none_of(ops, is_global_access))
      continue;
    const std::set<Op> early = loads_for_all_rows(ops);
    const auto has_rows = [&](Op op) {
      return !early.contains(op) &&
             is_in(dims_of(op.connection(op.is("Assign") ? "result" : "tile")), row);
    };
    // What is the same for all rows depends on none of them, and is done once beforehand.
    const auto by_row = std::ranges::find_if(ops, has_rows);
    for (const Op op : std::vector(by_row, ops.end()))
      if (!has_rows(op))
        insert_before(*by_row, op);
    std::erase_if(ops, std::not_fn(has_rows));
    if (!ops.empty())
      wrap_in_loop(ops, row);
  }
}

} // namespace wavesmith::lowering
