#include "epilogue.hpp"

#include <wavesmith/rewire.hpp>

#include <functional>

namespace wavesmith::lowering {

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
