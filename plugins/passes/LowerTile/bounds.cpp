#include "bounds.hpp"

#include "lanes.hpp"
#include "masks.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/variables.hpp>

namespace wavesmith {

Bounds::Bounds(Op anchor, Coord axis, const std::vector<Expr>& conditions,
               const std::vector<Op>& ops, const TileRows& rows)
    : graph_(anchor.context()), anchor_(anchor), axis_(axis), rows_(rows) {
  const auto can_bound = [&](const Interval& interval) {
    return std::ranges::all_of(joined(interval.starts, interval.ends), [&](Expr position) {
      return rows.extreme(position, true) || rows.axes_in(position).size() == 1;
    });
  };
  for (const Expr condition : conditions)
    if (const Expr plain = with_lookups(ops, condition); !reads_tiles(plain))
      if (const auto both = intersection(intervals_, Solver(axis).solve(plain));
          both && std::ranges::all_of(*both, can_bound)) {
        intervals_ = *both;
        solved_.push_back(condition);
      }
  for_some_ = over_tile(true);
}

Expr Bounds::clamped(Expr position) const {
  return within(maximum(minimum(position, axis_.size()), 0), 0, INT32_MAX);
}

/// Where no corner of the tile is sure to have it, the lanes go through the rows.
Expr Bounds::extreme(Expr position, bool is_greatest) const {
  if (const Expr known = rows_.extreme(position, is_greatest))
    return clamped(known);
  const Lanes lanes(anchor_);
  const Coord inner = rows_.axes_in(position).front();
  const ws_opcode how = is_greatest ? WS_MAX : WS_MIN;
  Expr found;
  for (int64_t first = 0; first < inner.static_size(); first += lanes.lane().static_size()) {
    const Expr row = minimum(first + lanes.lane(), rows_.last(inner));
    const Expr own = clamped(substitute(follow_edges(position), {{inner, row}}));
    found = found ? make_expr(how, {found, own}) : own;
  }
  return lanes.combine(how, found);
}

std::vector<Stretch> Bounds::over_tile(bool is_hull) const {
  std::vector<Stretch> stretches;
  for (const auto& [starts, ends, conditions] : intervals_) {
    Stretch own{graph_.integer(0), axis_.size()};
    for (const Expr start : starts)
      own.begin = maximum(own.begin, extreme(start, !is_hull));
    for (const Expr end : ends)
      own.end = minimum(own.end, extreme(end, is_hull));
    const Expr all = all_of(graph_, conditions);
    own.end =
        select(is_hull ? rows_.may_hold(all) : rows_.must_hold(all), own.end, own.end.like(0));
    stretches.push_back(own);
  }
  return stretches;
}

std::vector<Stretch> Bounds::for_row() const {
  std::vector<Stretch> stretches;
  for (const auto& [starts, ends, conditions] : intervals_) {
    Stretch own{graph_.integer(0), axis_.size()};
    for (const Expr start : starts)
      own.begin = maximum(own.begin, clamped(start));
    for (const Expr end : ends)
      own.end = minimum(own.end, clamped(end));
    stretches.push_back({own.begin, select(all_of(graph_, conditions), own.end, own.end.like(0))});
  }
  return stretches;
}

Stretch Bounds::hull() const {
  Stretch all = for_some_.front();
  for (const auto& [begin, end] : for_some_)
    all = {minimum(all.begin, begin), maximum(all.end, end)};
  return all;
}

Expr named(Op anchor, const std::string& name, Expr value) {
  return value.time() <= WS_LAUNCH || coordinate_of(value) ? value
                                                           : compute_before(anchor, name, value);
}

void narrow_loop(Op loop, const Stretch& stretch, int64_t tile, Expr steps) {
  const auto bounded = [](Expr step) { return within(step, 0, INT32_MAX); };
  const Expr begin = named(
      loop, "first_step", maximum(loop.get("begin").expr(), bounded(stretch.begin / tile * steps)));
  const Expr end = minimum(loop.get("end").expr(), bounded(ceil_div(stretch.end, tile) * steps));
  loop.set("begin", begin).set("end", named(loop, "end_step", maximum(begin, end)));
  if (std::max(stretch.begin.time(), stretch.end.time()) > WS_LAUNCH)
    enclosing(loop, "Kernel").set("uneven", true);
}

namespace {

/// What all the terms of a loop must meet.
std::vector<Expr> conditions_in(const Ops& reductions) {
  std::optional<std::vector<Expr>> common;
  for (const Op reduction : reductions) {
    const std::vector<Expr> own = joined(conditions_of(reduction, reduction.connection("a")),
                                         conditions_of(reduction, reduction.connection("b")));
    common = common ? among(*common, own) : own;
  }
  return common.value_or(std::vector<Expr>());
}

/// The axis whose tiles a loop counts, if there is just one.
Edge cut_of(Op loop) {
  const std::vector<Edge> uses = loop.connection("counter").uses();
  return uses.size() == 1 && uses[0].kind() == "Tile" ? uses[0] : Edge();
}

} // namespace

void skip_empty_steps(Op kernel, const TileRows& rows) {
  for (const Op loop : kernel.descendants("ForLoop")) {
    Ops reductions = loop.body().ops();
    std::erase_if(reductions, std::not_fn(is_reduction));
    const Edge cut = cut_of(loop);
    if (!cut || loop.get("parallel") || !loop.descendants("StoreTiled").empty())
      continue;
    const Coord axis = cut.outputs().front();
    std::vector<Expr> conditions = without(conditions_in(reductions), {less(axis, axis.size())});
    // The tiles of a split sum are not among `rows`.
    std::erase_if(conditions, [&](Expr condition) {
      const Expr plain = follow_edges(with_lookups(kernel.descendants(), condition));
      return !is_subset(of_kind(references(plain), "Dimension"),
                        joined(rows.axes_in(plain), {coordinate_of(cut.inputs().back())}));
    });
    if (conditions.empty())
      continue;
    const Bounds bounds(loop, axis, conditions, kernel.descendants(), rows);
    if (bounds.solved().empty())
      continue;
    narrow_loop(loop, bounds.hull(), coordinate_of(cut.inputs().back()).static_size(),
                Expr(axis).like(1));
    for (const Op product : of_kind(reductions, "TensorContraction"))
      for (const char* role : {"a", "b"})
        mask_in_loads(product, product.connection(role), axis, axis.size(), rows);
    Graph(kernel.context())
        .remark("the loop along {} skips the steps that have no terms", axis.name());
  }
}

} // namespace wavesmith
