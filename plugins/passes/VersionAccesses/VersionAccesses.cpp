// Guards a fast version of the global accesses, and keeps the general one for when the guard fails.
// The fast version is promised small strides, so that 32-bit offsets reach all of a tile, and rows
// that end on a whole vector, so that a wide access is masked all or not at all.
#include <wavesmith/distribute.hpp>
#include <wavesmith/loops.hpp>
#include <wavesmith/plugin.hpp>

#include <bit>

using namespace wavesmith;

namespace {

/// The promises that some accesses would like, and the condition under which they hold.
class Guard {
public:
  explicit Guard(const std::vector<Op>& ops) : graph_(ops.front().context()), scope_(ops.front()) {
    for (const Op op : with_descendants(ops))
      if (is_global_access(op) && op.get("index") && !axes_of(op.connection("tile")).empty()) {
        bound_strides(op);
        keep_vectors_whole(op);
      }
  }

  Expr condition() const {
    Expr all = graph_.boolean(true);
    for (const Expr part : conditions_)
      all = all & part;
    return all;
  }

  void promise() const {
    for (const auto& [access, key, value] : promises_)
      access.set(key, value);
  }

private:
  void bound_strides(Op access) {
    const Value limit = Target(graph_)["global"]["offset_limit"];
    if (!limit || access.get("max_stride"))
      return;
    const Coord tile = access.connection("tile");
    int64_t span = 0;
    for (const Coord axis : axes_of(tile))
      span += bytes_of(tile.type(), axis.static_size());
    // Half of the limit leaves ample room for the rows themselves and for immediates.
    const auto largest =
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(limit.integer() / 2 / span)));
    for (const Expr stride : access.connection("tensor").get("strides").exprs())
      add_once(conditions_, less_equal(stride, largest));
    promises_.push_back(
        {access, "max_stride", std::vector(access.get("index").items().size(), largest)});
  }

  void keep_vectors_whole(Op access) {
    const Coord tile = access.connection("tile");
    const std::vector<Expr> index = access.get("index").exprs();
    if (index.empty() || is_inside(access, index.size() - 1) || access.get("whole"))
      return;
    const Expr size = access.connection("tensor").get("sizes").exprs().back();
    const int64_t vector =
        Target(graph_)["global"]["max_access_bytes"].integer() * 8 / bit_size(tile.type());
    Expr holds = equal(size % vector, 0);

    // Away from the tensor's edge nothing is masked at all.
    Substitution far_corner;
    for (const Coord axis : axes_of(tile))
      far_corner.emplace_back(axis, axis.size() - 1);
    const Expr last = substitute(follow_edges(index.back()), far_corner);
    if (!access.get("at") && is_known_before(last))
      holds = holds | less(last, size);
    add_once(conditions_, holds);
    promises_.push_back({access, "whole", vector});
  }

  bool is_known_before(Expr expr) const {
    return std::ranges::all_of(references(expr), [&](Coord root) {
      return root.is("Parameter") || root.is("Workgroup") || is_counted(scope_, root);
    });
  }

  struct Promise {
    Op access;
    const char* key;
    Data value;
  };

  Graph graph_;
  Op scope_;
  std::vector<Expr> conditions_;
  std::vector<Promise> promises_;
};

/// When the guard fails, the loop's tail takes all of its steps.
void version_loop(Op loop) {
  const Guard guard({loop});
  if (!guard.condition().is(1))
    leave_to_tail(loop, select(guard.condition(), loop.resolve("end"), loop.resolve("begin")));
  guard.promise();
}

void version_straight_code(const std::vector<Op>& ops) {
  const Guard guard(ops);
  if (!guard.condition().is(1)) {
    const Op conditional = wrap(ops, "Conditional", {{"condition", guard.condition()}});
    Cloner::with_fresh({}).clone(ops, conditional.body(WS_ELSE));
  }
  guard.promise();
}

void version_region(const Region& region) {
  const auto is_straight = [](Op op) {
    return !op.is("Conditional") && (!op.is("ForLoop") || is_unrolled_whole(op));
  };
  const std::vector<std::vector<Op>> straight_runs = runs_of(region, is_straight);
  for (const Op op : region.ops()) {
    if (is_straight(op) || is_in_tail(op))
      continue;
    if (is_stepping_loop(op)) {
      version_loop(op);
      continue;
    }
    for (const Region& inner : regions_of(op))
      version_region(inner);
  }
  for (const std::vector<Op>& ops : straight_runs)
    version_straight_code(ops);
}

void version_accesses(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    version_region(kernel.body());
}

} // namespace

WAVESMITH_PLUGIN(.name = "VersionAccesses", .version = "1.0",
                 .summary =
                     "Guards wide accesses with 32-bit offsets, and keeps a general fallback",
                 .role = WS_PASS, .needs = "distributed", .excludes = "staged prefetched addressed",
                 .apply = entry<version_accesses>)
