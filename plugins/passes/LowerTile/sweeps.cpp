#include "sweeps.hpp"

namespace wavesmith {

namespace {

class Sweeps {
public:
  explicit Sweeps(Op kernel)
      : graph_(kernel.context()), kernel_(kernel), ops_(kernel.body().ops()) {
    const Ops reductions = kernel.descendants("Reduce");
    const Axes over = Reduction(reductions.front()).over;
    for (const Op reduce : reductions)
      if (reduce.parent() != kernel || !is_same_set(Reduction(reduce).over, over))
        refuse("the reductions of a kernel must stand directly in it, and run over the same axes, "
               "unlike {}",
               reduce.text());
    const Axes order = memory_order({kernel}, space_of(kernel));
    rows_ = without(order, over);
    columns_ = without(order, rows_);
    find_goals();
  }

  Axes run() {
    const Expr fits = fits_registers();
    Ops all;
    if (fits.is(1)) {
      all = in_registers(kernel_.body());
    } else if (fits.is(0)) {
      all = in_loops(kernel_.body());
    } else {
      // The loops are right for any row, so a later pass may ask more of the first arm.
      all = {kernel_.body().add("Conditional", {{"condition", fits}, {"optional", true}})};
      chain(in_registers(all[0].body()));
      chain(in_loops(all[0].body(WS_ELSE)));
    }
    std::ranges::for_each(ops_, purge);
    erase_unused_tiles(graph_);
    chain(all);
    return rows_;
  }

private:
  bool has_columns(Op op) const { return overlap(space_of(op), columns_); }

  /// Those of each sweep, then the stores of whole rows, and last those of one value for each.
  void find_goals() {
    std::map<Coord, size_t> sweeps_before;
    for (const Op op : ops_) {
      size_t sweep = 0;
      for (const Coord tile : registers_of(op, false))
        sweep = std::max(sweep, sweeps_before[tile]);
      for (const Coord tile : registers_of(op, true))
        sweeps_before[tile] = op.is("Reduce") ? sweep + 1 : sweep;
      if (op.is("Reduce")) {
        goals_.resize(std::max(goals_.size(), sweep + 1));
        goals_[sweep].push_back(op);
      }
    }
    for (const bool is_whole : {true, false}) {
      Ops stores = ops_;
      std::erase_if(stores, [&](Op op) {
        return has_columns(op) != is_whole || of_kind(with_descendants(op), "StoreTiled").empty();
      });
      if (!stores.empty())
        goals_.push_back(stores);
    }
  }

  /// A row of one step or less is as well off in the loops, if nothing says how long it will be.
  Expr fits_registers() const {
    Expr fits = graph_.boolean(true);
    for (const Coord axis : columns_) {
      if (!axis.get("resident"))
        return graph_.boolean(false);
      const int64_t most = axis.get("resident").integer();
      const int64_t step = axis.get("tile").integer_or(1);
      fits = fits & less_equal(axis.size(), most);
      if (!expected_size(axis) && step < most)
        fits = fits & less(step, axis.size());
    }
    return fits;
  }

  Ops in_registers(const Region& region) const {
    std::set<Coord> none;
    Copier copier(none);
    Ops all;
    for (const Ops& goals : goals_)
      all = joined(all, loads_first(copier.copy(slice_of(ops_, goals), region)));
    for (const auto& [axis, own] : give_own_axes(all, columns_))
      cut_axis(own.set("tile", own.get("resident")), {}, all);
    return all;
  }

  Ops in_loops(const Region& region) const {
    // What has no columns is computed once, into the tile that it had.
    std::set<Coord> spare;
    for (const Op op : ops_)
      for (const Coord tile : registers_of(op, true))
        if (!overlap(axes_of(tile), columns_))
          spare.insert(tile);
    Copier once(spare);
    Ops all;
    for (const Ops& goals : goals_) {
      Ops outside = slice_of(ops_, goals);
      std::erase_if(outside, [&](Op op) { return has_columns(op); });
      all = joined(all, once.copy(outside, region));
      if (has_columns(goals.front()))
        all.push_back(add_loop(goals, region));
    }
    return all;
  }

  Op add_loop(const Ops& goals, const Region& region) const {
    std::set<Coord> results;
    for (const Op reduce : of_kind(goals, "Reduce"))
      results.insert(result_of(reduce));
    const Ops inside =
        slice_of(ops_, goals, [&](Op op) { return op.is("Reduce") || !has_columns(op); });
    const Ops body = loads_first(Copier(results).copy(inside, region));
    chain(body);
    const std::map<Coord, Coord> own = give_own_axes(body, columns_);
    Axes axes;
    for (const Coord axis : columns_)
      axes.push_back(own.at(axis));
    // A row may be one ragged step, which must not fall to a tail.
    const Op loop = split_axes(axes, body).set("keeps_masks", true);
    if (const Coord share = take_share(of_kind(body, "Reduce"))) {
      const Expr steps = loop.connection("counter").size();
      const Expr length = ceil_div(steps, share.size());
      loop.set("begin", minimum(share * length, steps));
      loop.set("end", minimum(share * length + length, steps));
    }
    return loop;
  }

  static Ops loads_first(Ops ops) {
    std::ranges::stable_partition(
        ops, [](Op op) { return op.is("LoadTiled") && registers_of(op, false).empty(); });
    return ops;
  }

  Graph graph_;
  Op kernel_;
  Ops ops_;
  Axes rows_;
  Axes columns_;
  std::vector<Ops> goals_;
};

} // namespace

Coord take_share(const std::vector<Op>& reduces) {
  Coord share;
  for (const Op reduce : reduces) {
    if (!reduce.get("share"))
      continue;
    share = coordinate_of(reduce.get("share").expr());
    const Expr where = Reduction(reduce).where;
    reduce.set("where", substitute(where, {{share, Expr(share).like(0)}})).unset("share");
  }
  return share;
}

Axes lower_sweeps(Op kernel) { return Sweeps(kernel).run(); }

} // namespace wavesmith
