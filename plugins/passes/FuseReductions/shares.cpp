#include "shares.hpp"

#include <wavesmith/draft/expected.hpp>

namespace wavesmith::fusion {

namespace {

constexpr int64_t workgroups_per_unit = 4;
constexpr int64_t least_share = 1 << 14; ///< terms, for one workgroup
/// One workgroup takes about as long over this many terms as two more launches would.
constexpr int64_t long_share = 1 << 17;
/// The neighbouring results that one workgroup takes, if the terms lie that way in memory.
constexpr int64_t usual_width = 256;
/// Shares along a contiguous axis start on whole steps.
constexpr int64_t usual_step = 4096;

Expr clamped_count(Graph graph, const Axes& axes) {
  Expr count = graph.integer(1);
  for (const Coord axis : axes)
    count = minimum(count * axis.size(), INT32_MAX);
  return count;
}

/// How a reduction's work would fall into workgroups.
struct Work {
  Work(const Values& values, Op reduce)
      : graph(reduce.context()), shape(reduce),
        order(memory_order(values.elementwise_slice({reduce}), joined(shape.kept, shape.over))),
        units(Target(graph)["compute_units"].integer_or(1)) {
    const Expr results = clamped_count(graph, shape.kept);
    workgroups = maximum(ceil_div(results, is_across() ? usual_width : 1), 1);
    terms = results * clamped_count(graph, shape.over) / workgroups;
  }

  bool is_across() const { return is_in(shape.kept, order.back()); }

  Graph graph;
  Shape shape;
  Axes order;
  int64_t units;
  Expr workgroups;
  Expr terms; ///< of each workgroup
};

} // namespace

bool wants_shares(const Values& values, Op reduce) {
  const Work work(values, reduce);
  const std::optional<int64_t> workgroups = expected_value(work.workgroups);
  const std::optional<int64_t> terms = expected_value(work.terms);
  if ((workgroups && *workgroups >= work.units) ||
      terms.value_or(work.terms.facts().max) <= long_share)
    return false;
  const auto& [kept, over] = work.shape;
  return workgroups || (kept.size() == 1 && (work.is_across() || over.size() > 1));
}

Op divide_into_shares(const Values& values, Op reduce) {
  const Work work(values, reduce);
  const Graph graph = work.graph;
  const Region region = reduce.region();
  std::set<Coord> none;
  const Ops terms = Copier(none).copy(values.elementwise_slice({reduce}), region);
  for (const Op op : terms)
    insert_before(reduce, op);
  const Op first = terms.back();

  const int64_t most = work.units * workgroups_per_unit;
  Expr left = maximum(minimum(most / work.workgroups, work.terms / least_share), 1);
  Reduction share(first);
  Substitution positions;
  Axes shares;
  for (const Coord axis : without(work.order, work.shape.kept)) {
    const int64_t step = axis == work.order.back() ? usual_step : 1;
    const Expr length = maximum(ceil_div(ceil_div(axis.size(), left), step), 1) * step;
    const Expr count = within(ceil_div(axis.size(), length), 0, most);
    const Coord which = shares.emplace_back(
        graph.add_dimension(axis.name() + "_share", count).set("is_share", true));
    const Coord place = graph.add_dimension(axis.name() + "_within", length);
    // The last share ends with the axis.
    const Expr position = within(which * length, 0, INT32_MAX) + place;
    positions.emplace_back(axis, position);
    share.where = share.where & less(position, axis.size());
    std::ranges::replace(share.over, axis, place);
    for (const Op op : terms)
      for (const Coord tile : registers_of(op, true))
        if (op != first && is_in(axes_of(tile), axis))
          tile.set("axes", joined(without(axes_of(tile), {axis}), {which, place}));
    left = maximum(left / maximum(count, 1), 1);
  }
  const Coord partial =
      add_macro_tile(graph, "partial", share.type(), joined(shares, work.shape.kept));
  replace(first, share.add_to(region, partial));
  const Op shared = reduce.predecessors().front();
  for (const Op op : with_descendants(values.elementwise_slice({shared})))
    rewrite_exprs(op, [&](Expr expr) { return substitute(expr, positions); });

  reduce.set("factors", std::vector{partial}).unset("where");
  reduce.connection("tile").set("axes", joined(work.shape.kept, shares));
  graph.remark(
      "up to {} workgroups share the {} over {}, and a second kernel combines their results", most,
      share.by, work.shape.over.back().name());
  return shared;
}

} // namespace wavesmith::fusion
