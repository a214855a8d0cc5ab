#include "sweep_shares.hpp"

#include "shares.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/intervals.hpp>
#include <wavesmith/draft/workspace.hpp>

namespace wavesmith::fusion {

namespace {

constexpr int64_t few_rows = 64;
constexpr int64_t rows_in_tile = 128;
constexpr int64_t granule = 64; ///< of a share's length: whole steps, whatever the tile
constexpr int64_t least_length = 256;

/// Empty if the sweep is not worth sharing.
Expr count_shares(const Sweep& sweep) {
  const Graph graph(sweep.swept.context());
  const Expr rows = clamped_count(sweep.rows, graph.integer(1));
  const Expr workgroups =
      maximum(clamped_count(without(sweep.kept, sweep.rows), ceil_div(rows, rows_in_tile)), 1);
  // Few rows are bound by memory, and several of their workgroups fit a compute unit.
  const bool is_thin = expected_value(rows).value_or(INT32_MAX) <= few_rows;
  const int64_t wanted = Target(graph)["compute_units"].integer_or(1) * (is_thin ? 2 : 1);
  const Expr count = maximum(minimum(wanted / workgroups, sweep.swept.size() / least_length), 1);
  return !has_invariant(graph) && expected_value(count).value_or(is_thin ? 2 : 1) > 1 ? count
                                                                                      : Expr();
}

/// Each share takes an equal part of the positions at which any row has a term.
Expr is_in_share(const Sweep& sweep, const std::vector<Expr>& conditions, Coord share) {
  Expr begin = Expr(share).like(0);
  Expr end = sweep.swept.size();
  for (const Expr condition : conditions) {
    const Expr anywhere =
        holds_somewhere(condition, joined(sweep.rows, without(sweep.over, {sweep.swept})));
    const std::optional<Intervals> found =
        anywhere ? Solver(sweep.swept).solve(anywhere) : std::nullopt;
    if (!found || found->size() != 1)
      continue;
    for (const Expr start : found->front().starts)
      begin = maximum(begin, minimum(start, sweep.swept.size()) / granule * granule);
    for (const Expr stop : found->front().ends)
      end = minimum(end, maximum(stop, 0));
  }
  const Expr steps = ceil_div(maximum(end - begin, 0), granule);
  const auto start_of = [&](Expr number) {
    return begin + within(ceil_div(steps, share.size()) * number, 0, INT32_MAX) * granule;
  };
  return less_equal(start_of(share), sweep.swept) & less(sweep.swept, start_of(share + 1));
}

/// Every value that depends on the share gets its axis.
void spread_over(Coord share, const Ops& ops) {
  for (const Op op : ops) {
    bool depends = std::ranges::any_of(registers_of(op, false),
                                       [&](Coord tile) { return is_in(axes_of(tile), share); });
    visit_exprs(op.attributes(), [&](Expr expr) { depends = depends || mentions(expr, share); });
    for (const Coord tile : {result_of(op), op.is("Reduce") ? op.connection("tile") : Coord()})
      if (depends && tile)
        tile.set("axes", joined({share}, axes_of(tile)));
  }
}

class Combiner {
public:
  Combiner(const Values& values, Region body, Coord share)
      : graph_(share.context()), values_(values), body_(body), share_(share) {}

  /// Has `member` stored, and returns the operations that leave all shares combined in `result`.
  Ops combine(Op member, Coord result) {
    const Coord own = result_of(member);
    const Axes axes = axes_of(own);
    const std::vector<Expr> index(axes.begin(), axes.end());
    const Coord array = add_workspace_array(graph_, stem(own), own.type(), axes);
    const Coord copy = add_macro_tile(graph_, stem(own), own.type(), axes);
    const Region first = values_.kernel().body();
    stores.insert(stores.end(), {add_assign(first, copy, own),
                                 add_access(first, "StoreTiled", copy, array, index)});

    const Coord part = add_macro_tile(graph_, "partial", own.type(), axes);
    Ops ops{add_access(body_, "LoadTiled", part, array, index)};
    parts_.emplace(own, std::pair(part, result));
    Reduction all(member.is("Reduce") ? member.get("by").string() : "sum", {part},
                  graph_.boolean(true), {share_});
    if (const Op weight = weight_in(member)) {
      const auto [top, overall] = parts_.at(maximum_in(weight));
      const Expr exponent = top - make_expr(WS_MAX_NAN, {overall, lowest_like(top)});
      const Coord factor = add_macro_tile(graph_, "factor", top.type(), axes_of(top));
      ops.push_back(
          add_assign(body_, factor, make_expr(weight.get("value").expr().opcode(), {exponent})));
      all.factors.emplace_back(factor);
    }
    return joined(ops, all.add_to(body_, result));
  }

  Ops stores; ///< of the first kernel

private:
  Op weight_in(Op member) const {
    for (const Op op : values_.elementwise_slice({member}))
      if (parts_.contains(maximum_in(op)))
        return op;
    return {};
  }

  Graph graph_;
  const Values& values_;
  Region body_;
  Coord share_;
  std::map<Coord, std::pair<Coord, Coord>> parts_; ///< each result's shares, and their total
};

} // namespace

Op share_sweep(Op kernel, const Sweep& sweep) {
  const Values values(kernel);
  const Ops stores = kernel.descendants("StoreTiled");
  const Expr count = conditions_of_stores(stores).empty() ? count_shares(sweep) : Expr();
  if (!count)
    return {};
  const Graph graph(kernel.context());
  const Op rest = copy_of(kernel, kernel.region()).set("unplanned", true);
  insert_after(kernel, rest);
  std::set<Coord> none;
  const Ops after = Copier(none).copy(values.elementwise_slice(stores), rest.body());

  const Coord share = add_share_axis(count).set("few_rows", true);
  const Ops members = sweep.members_in(values.ops());
  std::map<Coord, Coord> totals;
  const Expr condition = is_in_share(sweep, sweep.common_conditions(members), share);
  for (const Op member : members) {
    const Coord own = result_of(member);
    totals.emplace(own, add_macro_tile(graph, stem(own), own.type(), axes_of(own)));
    restrict_terms(member, sweep.operands(member)[0], condition);
  }
  std::ranges::for_each(without(values.ops(), slice_of(values.ops(), members)), purge);
  spread_over(share, values.ops());

  Combiner combiner(values, rest.body(), share);
  const Ops sweeping = values.ops();
  Ops ops;
  for (const Op member : members)
    ops = joined(ops, combiner.combine(member, totals.at(result_of(member))));
  for (const Op op : after)
    rename_in(op, totals);
  set_order(kernel.body(), joined(sweeping, combiner.stores));
  chain(joined(ops, after));
  graph.remark("workgroups share the terms along {}, and a second kernel combines their results",
               sweep.swept.name());
  return rest;
}

} // namespace wavesmith::fusion
