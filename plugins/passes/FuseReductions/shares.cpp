#include "shares.hpp"

#include "products.hpp"

#include <wavesmith/draft/tiling.hpp>

namespace wavesmith::fusion {

namespace {

constexpr int64_t workgroups_per_unit = 4;
constexpr int64_t least_share = 1 << 13; ///< terms, for one workgroup
/// One workgroup takes about as long over this many terms as two more launches would.
constexpr int64_t long_share = 1 << 16;
/// The results that one workgroup takes, if it takes several.
constexpr int64_t usual_width = 256;

/// How a reduction's work would fall into workgroups.
struct Work {
  Work(const Values& values, Op reduce)
      : graph(reduce.context()), shape(reduce),
        order(memory_order(values.elementwise_slice({reduce}), joined(shape.kept, shape.over))),
        units(Target(graph)["compute_units"].integer_or(1)) {
    // Results that share their loads share a workgroup, as do neighbours in memory.
    const auto has_all_axes = [&](Op load) { return is_subset(order, axes_of_access(load)); };
    const Ops loads = of_kind(values.elementwise_slice({reduce}), "LoadTiled");
    width = is_across() || std::ranges::none_of(loads, has_all_axes) ? usual_width : 1;
    const Expr results = clamped_count(shape.kept, graph.integer(1));
    workgroups = maximum(ceil_div(results, width), 1);
    terms = results * clamped_count(shape.over, graph.integer(1)) / workgroups;
  }

  int64_t most_terms() const {
    return clamped_count(shape.over, graph.integer(1)).facts().max * width;
  }
  bool is_across() const { return is_in(shape.kept, order.back()); }

  Graph graph;
  Shape shape;
  Axes order;
  int64_t units;
  int64_t width = 1; ///< results in a workgroup
  Expr workgroups;
  Expr terms; ///< of each workgroup
};

Coord divide(Op reduce, Coord share) {
  Reduction part(reduce);
  part.where = part.where & equal(share, 0);
  const Axes kept = axes_of(result_of(reduce));
  const Coord partial =
      add_macro_tile(Graph(reduce.context()), "partial", part.type(), joined({share}, kept));
  const Ops ops = part.add_to(reduce.region(), partial);
  for (const Op op : ops)
    insert_before(reduce, op);
  ops.back().set("share", share);
  reduce.set("factors", std::vector{partial}).unset("where");
  reduce.connection("tile").set("axes", joined(kept, {share}));
  return partial;
}

/// At the least tile, since ChooseTiling has yet to run.
Expr most_tiles(const Axes& axes, Op contraction) {
  int64_t edge = INT32_MAX;
  for (const MatrixInstruction& one : possible_instructions(contraction))
    edge = std::min(edge, std::max(one.m, one.n));
  const auto [rows, columns] = rows_and_columns(contraction);
  std::vector<Expr> counts;
  counts.reserve(axes.size());
  for (const Coord axis : axes)
    counts.push_back(ceil_div(axis.size(), axis == rows || axis == columns ? edge : 1));
  return bounded_product(counts);
}

} // namespace

Expr clamped_count(const Axes& axes, Expr count) {
  for (const Coord axis : axes)
    count = minimum(count * axis.size(), INT32_MAX);
  return count;
}

/// The hint tells the copies of one such axis, in different kernels, from those of another.
Coord add_share_axis(Expr count) {
  const Graph graph(count.context());
  return graph.add_dimension("share", count)
      .set("share", std::ssize(graph.coordinates("Dimension")));
}

bool wants_shares(const Values& values, Op reduce, bool is_reread) {
  const Work work(values, reduce);
  if (has_invariant(work.graph)) // the number of shares follows the number of results
    return false;
  const std::optional<int64_t> workgroups = expected_value(work.workgroups);
  const std::optional<int64_t> terms = expected_value(work.terms);
  if ((workgroups && *workgroups * (is_reread ? 4 : 2) >= work.units) ||
      terms.value_or(work.most_terms()) <= long_share)
    return false;
  const auto& [kept, over] = work.shape;
  return workgroups || (kept.size() == 1 && (work.is_across() || over.size() > 1));
}

Tiles share_among_workgroups(const Values& values, const Ops& reduces) {
  const Work work(values, reduces.front());
  const int64_t most = work.units * workgroups_per_unit;
  const Coord share =
      add_share_axis(maximum(minimum(most / work.workgroups, work.terms / least_share), 1));
  Tiles partials;
  for (const Op reduce : reduces)
    partials.push_back(divide(reduce, share));
  work.graph.remark("up to {} workgroups share the terms along {}, and a second kernel combines "
                    "their results",
                    most, work.shape.over.back().name());
  return partials;
}

Tiles share_among_tiles(const Ops& reduces, Op contraction) {
  std::map<std::set<Coord>, Coord> shares;
  Tiles partials;
  for (const Op reduce : reduces) {
    const Axes over = Reduction(reduce).over;
    Coord& share = shares[{over.begin(), over.end()}];
    share = share ? share : add_share_axis(most_tiles(over, contraction));
    partials.push_back(divide(reduce, share));
    Graph(reduce.context())
        .remark("each tile of the product leaves its share of the {} over {}",
                reduce.get("by").string(), over.back().name());
  }
  return partials;
}

} // namespace wavesmith::fusion
