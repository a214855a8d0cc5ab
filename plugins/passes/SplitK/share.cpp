// Tiles that make whole rounds of the device are computed as before. Each of the rest is shared by
// several workgroups, which leave their partial sums in the workspace. A second kernel adds those
// up, always in the same order, and does the rest of the work for those tiles.
#include "share.hpp"

#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/tiling.hpp>
#include <wavesmith/draft/workspace.hpp>

namespace wavesmith::split {

namespace {

constexpr int64_t most_at_once = 20; // of the vectors that a lane loads

Expr bounded(Expr count) { return within(count, 0, UINT32_MAX); }

/// Rows past the output's end are neither stored nor loaded.
Expr is_inside(Coord axis) { return less(axis, axis.size()); }

int64_t tile_of(Coord axis) { return axis.get("tile").integer_or(1); }

Axes output_axes(Op kernel) {
  return axes_of(kernel.descendants("StoreTiled").at(0).connection("tile"));
}

/// The kernel's time goes to waiting, so all its loads should wait together.
void load_first(Op kernel) {
  const std::vector<Op> ops = kernel.body().ops();
  const auto stores = [](Op op) { return !of_kind(with_descendants(op), "StoreTiled").empty(); };
  const auto first = std::ranges::find_if(ops, [](Op op) { return !op.is("LoadTiled"); });
  for (auto op = first; op != ops.end() && !stores(*op); ++op)
    if (op->is("LoadTiled") && storage_of(*op).size() == 2 &&
        std::none_of(first, op, [&](Op other) { return touches(other, op->effects().back()); }))
      insert_before(*first, *op);
}

class Splitter {
public:
  Splitter(Op contraction, const Sharing& sharing)
      : graph_(contraction.context()), kernel_(enclosing(contraction, "Kernel")),
        contraction_(contraction), sharing_(sharing), axes_(output_axes(kernel_)),
        sides_(rows_and_columns(contraction)), tile_{tile_of(sides_[0]), tile_of(sides_[1])} {
    Expr tiles = graph_.integer(1);
    for (const Coord axis : axes_) {
      counts_.push_back(ceil_div(axis.size(), tile_of(axis)));
      tiles = tiles * counts_.back();
    }
    const Expr rest = tiles % sharing.round;
    parts_ = within(minimum(sharing.room / maximum(rest, 1), sharing.splits), 1, sharing.splits);
    shared_ = within(select(less(1, parts_), rest, rest.like(0)), 0, sharing.round - 1);
    whole_ = within(tiles - shared_, 0, tiles.facts().max);
    for (const Op one : contractions_beside(contraction))
      arrays_.push_back(add_partials(one.connection("accumulator").type()));
  }

  void run() {
    const std::vector<Coord> before = graph_.coordinates("MacroTile");
    const Op second = Cloner().clone(kernel_, kernel_.region());
    for (const Coord tile : without(graph_.coordinates("MacroTile"), before))
      tile.definition().erase(); // it will be cut up in another way
    insert_after(kernel_, second);
    make_second_kernel(second);
    make_first_kernel();
    erase_unused_tiles(graph_);
  }

private:
  /// A row's parts lie side by side. A thin output has no room for the rows that it lacks.
  Coord add_partials(ws_type type) const {
    const Expr rows = minimum(sides_[0].size(), tile_[0]);
    return add_workspace_array(graph_, "partials", type,
                               {shared_, rows, parts_, graph_.integer(tile_[1])});
  }

  Coord named(const std::string& name, Expr size, Expr value) const {
    const Coord index = graph_.add_dimension(name, size);
    graph_.add_edge("Map", {index},
                    {within(value, 0, std::clamp<int64_t>(size.facts().max - 1, 0, UINT32_MAX))});
    return index;
  }

  /// A tile's place along each of the output's axes. Both kernels must number the tiles alike, so
  /// RemapWorkgroups changes all edges that start at a `numbers_tiles` together.
  Axes places_of(Expr number) const {
    Axes places;
    for (size_t i = 0; i < axes_.size(); ++i)
      places.push_back(graph_.add_dimension(axes_[i].name() + "_group", counts_[i]));
    Axes rows_and_columns_last = places;
    std::ranges::stable_partition(rows_and_columns_last, [&](Coord place) {
      const Coord axis = axes_[std::ranges::find(places, place) - places.begin()];
      return axis != sides_[0] && axis != sides_[1];
    });
    graph_.add_edge("Flatten", rows_and_columns_last,
                    {named("tile_number", whole_ + shared_, number).set("numbers_tiles", true)});
    return places;
  }

  /// Of a sum that has been cut into tiles.
  std::array<Expr, 2> within_tile(Coord sum) const {
    const Axes own = axes_of(sum);
    const bool rows_first =
        std::ranges::find(axes_, sides_[0]) < std::ranges::find(axes_, sides_[1]);
    return {own.at(rows_first ? 0 : 1), own.at(rows_first ? 1 : 0)};
  }

  void make_first_kernel() const {
    const std::vector<Op> contractions = contractions_beside(contraction_);
    const Op loop = split_summed_axes(contraction_);
    const Expr workers = within(shared_ * parts_, 0, sharing_.room);
    const Coord worker = graph_.add_dimension("worker", whole_ + workers, "ForLoop");
    const Expr is_whole = less(bounded(worker), bounded(whole_));
    // Neighbours in time and place take the same part of different tiles, and so share operands.
    const Coord number = named(
        "share", workers + 1,
        select(is_whole, workers.like(0),
               in_runs(within(bounded(worker) - bounded(whole_), 0, sharing_.room), workers)));
    const Coord part = named("part", parts_, number / maximum(shared_, 1));
    const Coord place = named("shared_tile", shared_ + 1, number - part * shared_);
    const Axes places = places_of(
        select(is_whole, in_runs(bounded(worker), bounded(whole_)), bounded(whole_) + place));
    for (size_t i = 0; i < axes_.size(); ++i)
      cut_axis(axes_[i], places[i], kernel_.body().ops());

    // Shares differ by one step at most. With more parts than steps, some are empty.
    const Expr steps = loop.connection("counter").size();
    const auto start_of = [&](Expr index) {
      return index * (steps / parts_) + minimum(index, steps % parts_);
    };
    loop.set("begin", named("first_step", steps + 1, start_of(part)))
        .set("end", named("end_step", steps + 1, select(is_whole, steps, start_of(part + 1))));
    finish_only_if(is_whole, loop);
    const Expr is_shared = less_equal(bounded(whole_), bounded(worker));
    for (size_t i = 0; i < contractions.size(); ++i)
      leave_partial(contractions[i].connection("accumulator"), arrays_[i], {place, part}, is_shared,
                    loop);
    wrap_in_loop(kernel_.body().ops(), worker).set("parallel", true);
  }

  void finish_only_if(Expr is_whole, Op loop) const {
    const Op top = top_in(kernel_, loop);
    std::vector<std::vector<Op>> groups =
        runs_of(kernel_.body(), [&](Op op) { return order(top, op) == WS_BEFORE; });
    for (const Op store : kernel_.descendants("StoreTiled"))
      if (order(top, top_in(kernel_, store)) != WS_BEFORE)
        groups.push_back({store});
    for (const std::vector<Op>& ops : groups)
      if (const Op conditional = wrap(ops, "Conditional", {{"condition", is_whole}});
          expected_value(whole_) == 0)
        conditional.set("seldom", true);
  }

  void leave_partial(Coord sum, Coord array, std::array<Expr, 2> share, Expr is_shared,
                     Op loop) const {
    const Region region = loop.region();
    const auto only_if_shared = [&](const std::vector<Op>& ops) {
      return wrap(ops, "Conditional", {{"condition", is_shared}});
    };
    // What the sum starts from counts once, in the second kernel.
    const Expr zero = Expr(sum).like(0);
    if (const std::vector<Op> starts = producers_of(loop, sum);
        starts.empty() || !starts.back().is("Assign") || starts.back().get("value").expr() != zero)
      insert_before(loop, only_if_shared({add_assign(region, sum, zero)}));
    // The copy is free to take the order of registers that suits the store.
    const Coord copy = add_macro_tile(graph_, "partial", sum.type(), axes_of(sum));
    const auto [row, column] = within_tile(sum);
    const Op assign = add_assign(region, copy, sum);
    const Op store =
        add_access(region, "StoreTiled", copy, array, {share[0], row, share[1], column})
            .set("valid", is_inside(sides_[0]));
    for (const size_t axis : {0, 1, 2, 3})
      set_inside(store, axis);
    insert_after(loop, only_if_shared({assign, store}));
  }

  /// What is left is element-wise. One wave takes a vector for each lane.
  void make_second_kernel(Op kernel) const {
    const std::vector<Op> contractions = kernel.descendants("TensorContraction");
    const std::vector<Op> step = step_of(contractions.front());
    const Op anchor = step.front().region().add("NOP");
    insert_before(step.front(), anchor);
    Axes sums;
    for (const Op contraction : contractions)
      sums.push_back(contraction.connection("accumulator"));
    std::ranges::for_each(step, purge);

    const int64_t elements =
        Target(graph_).wave_size() * widest_vector(graph_, "global", sums.front().type());
    const int64_t columns =
        std::lcm(std::gcd<int64_t>(tile_[1], 64), block_along({kernel}, sides_[1]));
    const std::array piece{std::gcd(tile_[0], std::max<int64_t>(elements / columns, 2)), columns};
    const Coord place = graph_.add_dimension("shared_tile", shared_, "ForLoop");
    const Expr rows = maximum(minimum(sides_[0].size(), tile_[0]), 1);
    const std::array pieces{graph_.add_dimension("row_piece", ceil_div(rows, piece[0]), "ForLoop"),
                            graph_.add_dimension("column_piece", tile_[1] / piece[1], "ForLoop")};
    const std::map<Coord, Coord> own = give_own_axes(kernel.body().ops(), axes_);
    const Axes places = places_of(bounded(whole_) + place);
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Coord axis = own.at(axes_[i]).set("waves", Value());
      Coord block = places[i];
      int64_t count = 1;
      if (const size_t side = axes_[i] == sides_[0] ? 0 : 1; axes_[i] == sides_.at(side)) {
        count = tile_.at(side) / piece.at(side);
        block = named(axis.name() + "_block", counts_[i] * count, block * count + pieces.at(side));
        axis.set("tile", piece.at(side));
      }
      cut_axis(axis, block, kernel.body().ops(), count);
    }
    for (size_t i = 0; i < sums.size(); ++i) {
      const auto [row, column] = within_tile(sums[i]);
      add_up(sums[i], arrays_[i],
             {place, pieces[0] * piece[0] + row, pieces[1] * piece[1] + column}, own.at(sides_[0]),
             anchor);
    }
    purge(anchor);
    load_first(kernel);
    for (const Coord counter : {pieces[1], pieces[0], place})
      wrap_in_loop(kernel.body().ops(), counter).set("parallel", true);
    kernel.set("waves", 1).unset("provisional");
  }

  /// Many parts are loaded at once, since the time goes to waiting for them. Past the last, a load
  /// gives zeros.
  void add_up(Coord sum, Coord array, const std::vector<Expr>& place, Coord rows, Op anchor) const {
    const int64_t groups = ceil_div(sharing_.splits, most_at_once);
    const int64_t at_once = ceil_div(sharing_.splits, groups);
    const Coord group = graph_.add_dimension("parts", ceil_div(parts_, at_once), "ForLoop");
    std::vector<Op> ops;
    Expr total = sum;
    for (int64_t i = 0; i < at_once; ++i) {
      const Coord partial = add_macro_tile(graph_, "partial", sum.type(), axes_of(sum));
      const Expr part = groups > 1 ? group * at_once + i : graph_.integer(i);
      ops.push_back(add_access(anchor.region(), "LoadTiled", partial, array,
                               {place[0], place[1], part, place[2]})
                        .set("valid", less(part, parts_) & is_inside(rows)));
      for (const size_t axis : {0, 1, 2, 3})
        set_inside(ops.back(), axis);
      total = total + partial;
    }
    ops.push_back(add_assign(anchor.region(), sum, total));
    if (groups > 1)
      ops = {wrap_in_loop(ops, group)};
    for (const Op op : ops)
      insert_before(anchor, op);
  }

  Graph graph_;
  Op kernel_;
  Op contraction_;
  Sharing sharing_;
  Axes axes_; ///< of the output
  std::array<Coord, 2> sides_;
  std::array<int64_t, 2> tile_;
  std::vector<Expr> counts_;  ///< of tiles along each axis
  Expr whole_;                ///< the tiles that one workgroup does alone
  Expr shared_;               ///< the others
  Expr parts_;                ///< of each of those
  std::vector<Coord> arrays_; ///< for each sum
};

/// The sum is done in another kernel than what follows it, so they may share nothing else.
void check_movable(Op contraction) {
  const Op kernel = enclosing(contraction, "Kernel");
  const std::vector<Op> step = with_descendants(step_of(contraction));
  bool is_movable = !kernel.descendants("StoreTiled").empty() &&
                    std::ranges::none_of(summed_axes(contraction), is_tile_axis);
  for (Op outer = contraction.parent(); outer != kernel; outer = outer.parent())
    is_movable =
        is_movable && outer.is("Conditional") && outer.resolve("condition").time() <= WS_LAUNCH;
  for (const auto& [storage, users] : users_by_storage(Graph(kernel.context()))) {
    const auto inside = std::ranges::count_if(users, [&](Op op) { return is_in(step, op); });
    const auto is_its_sum = [&, tile = storage](Op op) {
      return op.connection("accumulator") == tile;
    };
    if (storage.is_register() && std::ranges::none_of(step, is_its_sum))
      is_movable = is_movable && (inside == 0 || inside == std::ssize(users));
  }
  if (!is_movable)
    refuse("SplitK needs a whole sum that shares no tile with the rest of its kernel, and stands "
           "in no loop: {}",
           contraction.text());
}

} // namespace

void share_last_round(Op contraction, const Sharing& sharing) {
  check_movable(contraction);
  Splitter(contraction, sharing).run();
}

} // namespace wavesmith::split
