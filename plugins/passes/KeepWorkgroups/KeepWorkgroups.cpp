// Makes workgroups persistent: only so many start, and each goes through its tiles in a fixed
// order. It asks for the next tile's first operands before it stores its results, which hides their
// way from memory. Results do not change.
//
// It is off by default, since it seldom gains where a wave's later loads wait behind its stores,
// while a new workgroup's do not.
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/rounds.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

#include <ranges>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"workgroups", WS_OPTION_INTEGER, "0", "the most that start; 0 starts one for each tile"},
}};

/// Under which `op` runs. Nothing if it stands in a loop, or registers decide.
std::optional<Expr> condition_of(Op op, Op top) {
  Expr all = Graph(op.context()).boolean(true);
  for (; op.parent() != top; op = op.parent()) {
    if (!op.parent().is("Conditional"))
      return std::nullopt;
    const Expr resolved = op.parent().resolve("condition");
    if (resolved.time() > WS_WORKGROUP || !of_kind(references(resolved), "Variable").empty())
      return std::nullopt;
    all = all & (op.region().branch() == WS_ELSE ? make_expr(WS_NOT, {resolved}) : resolved);
  }
  return all;
}

bool uses_registers_of(Op op, Op load) {
  const Coord tile = origin_of(load.connection("tile"), "View");
  return regions_of(op).empty() && std::ranges::any_of(storage_of(op), [&](Coord storage) {
           return origin_of(storage, "View") == tile;
         });
}

class Keeper {
public:
  explicit Keeper(Op kernel) : graph_(kernel.context()), kernel_(kernel) {
    const auto is_busy = [](Op op) { return op.is("Multiply") || op.connection("lds"); };
    const std::vector<Op> ops = kernel.body().ops();
    auto end = ops.end();
    while (std::ranges::none_of(with_descendants(end[-1]), is_busy))
      --end;
    last_busy_ = end[-1];
    epilogue_.assign(end, ops.end());
    find_opening_loads(with_descendants({ops.begin(), end}));
  }

  void keep(int64_t most) const {
    const auto [rounds, has_tile, rank] = take_tiles_in_turn(kernel_, most, 1, 1);
    if (!buffers_of(kernel_).empty()) // the next tile overwrites them
      insert_after(last_busy_, rounds.body().add("Barrier"));
    for (const Op load : std::views::reverse(loads_))
      run_ahead(load, rounds, has_tile);
    graph_.remark("at most {} workgroups start, and {} loads run a tile ahead", most,
                  loads_.size());
  }

private:
  /// Those that fill the loop's pipeline: nothing uses their registers before, or in the epilogue.
  void find_opening_loads(const std::vector<Op>& head) {
    const auto is_written = [&](Coord storage) { return writes(kernel_, storage); };
    for (const Op load : of_kind(head, "LoadTiled")) {
      const auto uses = [&](Op op) { return uses_registers_of(op, load); };
      if (*std::ranges::find_if(head, uses) == load && condition_of(load, kernel_) &&
          std::ranges::count_if(storage_of(load), is_written) == 1 &&
          std::ranges::none_of(with_descendants(epilogue_), uses))
        loads_.push_back(load);
    }
  }

  void run_ahead(Op load, Op rounds, Expr has_tile) const {
    const Coord round = rounds.connection("counter");
    const Expr valid = has_tile & condition_of(load, rounds).value_or(has_tile);
    load.set("valid", load.get("valid") ? load.get("valid").expr() & valid : valid);
    const auto copy_for = [&](const Region& region, Expr which) {
      const Op copy = copy_of(load, region);
      reindex(copy, {{round, which}});
      return copy;
    };
    const Op start = first_of(kernel_.body().ops());
    insert_before(start, copy_for(kernel_.body(), graph_.integer(0)));
    insert_after(last_busy_, copy_for(rounds.body(), round + 1));
    purge(load);
  }

  Graph graph_;
  Op kernel_;
  Op last_busy_; ///< in the kernel's body, with multiplies or with LDS
  std::vector<Op> epilogue_;
  std::vector<Op> loads_;
};

void keep_workgroups(Graph graph) {
  const int64_t most = option_within(graph, "KeepWorkgroups.workgroups", 0, 1 << 20);
  if (most == 0) {
    graph.remark("each workgroup takes one tile: KeepWorkgroups.workgroups is 0");
    return;
  }
  for (const Op kernel : graph.ops("Kernel"))
    if (!kernel.descendants("Multiply").empty() && has_plain_grid(kernel))
      Keeper(kernel).keep(most);
    else
      graph.remark("each workgroup takes one tile: the kernel has no row of them with multiplies");
}

} // namespace

WAVESMITH_PLUGIN(.name = "KeepWorkgroups", .version = "1.0",
                 .summary =
                     "Has workgroups go on to further tiles, loading one as they store another",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "synchronised lds_allocated",
                 .excludes = "single_accesses", .apply = entry<keep_workgroups>)
