// Shares a long sum between several workgroups. A first kernel leaves their partial sums in the
// workspace, and the original kernel adds them up, always in the same order.
#include <wavesmith/clone.hpp>
#include <wavesmith/draft/estimate.hpp>
#include <wavesmith/draft/workspace.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr int64_t max_splits = 4096;
constexpr int64_t least_steps = SumEstimate::least_steps;

constexpr std::array<ws_option, 1> options{{
    {"splits", WS_OPTION_INTEGER, "0",
     "how many workgroups share each sum; 0 chooses for the sizes that --for-size gives"},
}};

/// How many tiles some axes are expected to make together. 0 if a size is unknown.
int64_t expected_tiles(const std::vector<Coord>& axes) {
  int64_t tiles = 1;
  for (const Coord axis : axes)
    tiles = std::min<int64_t>(
        tiles * ceil_div(expected_size(axis).value_or(0), axis.get("tile").integer_or(1)),
        INT32_MAX);
  return tiles;
}

/// Fewer than would fill the device, if adding up the shares costs more than they save.
int64_t worthwhile_splits(Graph graph, Op contraction, Coord depth, int64_t filling) {
  const Operands operands(contraction);
  const std::optional<MatrixInstruction> instruction = chosen_instruction(contraction, operands);
  if (!instruction)
    return filling;
  const SumEstimate estimate(contraction, depth, *instruction);
  if (!estimate.is_possible())
    return filling;
  SumEstimate::Tile tile;
  for (const Coord axis : {operands.rows.axis, operands.columns.axis, depth})
    tile.push_back(axis.get("tile").integer_or(1));
  const int64_t splits = estimate.best_plan(tile, true).splits;
  if (splits == 1)
    graph.remark("the sum is not split: a second kernel is estimated to cost more than it saves");
  return splits;
}

int64_t count_splits(Graph graph, Op contraction) {
  const int64_t given = option_within(graph, "SplitK.splits", 0, max_splits);
  if (!enclosing(contraction, "Kernel").descendants("Reduce").empty()) {
    graph.remark("the sum is not split: its kernel goes on to reduce its results");
    return 1;
  }
  if (given == 1)
    graph.remark("the sum is not split: SplitK.splits is 1");
  if (given != 0)
    return given;
  std::vector<Coord> depth = summed_axes(contraction);
  std::erase_if(depth, [](Coord axis) { return !axis.get("tile"); });
  const int64_t tiles = expected_tiles(axes_of(contraction.connection("accumulator")));
  const int64_t steps = expected_tiles(summed_axes(contraction));
  const int64_t units = Target(graph)["compute_units"].integer_or(1);
  if (tiles == 0 || steps == 0)
    graph.remark("the sum is not split: that takes SplitK.splits, or every size in --for-size");
  else if (units / tiles < 2)
    graph.remark("the sum is not split: {} tiles keep over half of the {} compute units busy",
                 tiles, units);
  else if (steps / least_steps < 2)
    graph.remark("the sum is not split: a share needs {} steps, and there are {} in all",
                 least_steps, steps);
  else if (!depth.empty())
    return worthwhile_splits(graph, contraction, depth[0],
                             std::min(units / tiles, steps / least_steps));
  return 1;
}

class Splitter {
public:
  Splitter(Graph graph, Op contraction, int64_t splits)
      : graph_(graph), kernel_(enclosing(contraction, "Kernel")),
        contractions_(contractions_beside(contraction)), splits_(splits) {
    for (const Op one : contractions_) {
      const Coord sum = one.connection("accumulator");
      std::vector<Expr> sizes{graph.integer(splits)};
      for (const Coord axis : axes_of(sum))
        sizes.push_back(axis.size());
      arrays_.emplace(sum, add_workspace_array(graph, "partials", sum.type(), sizes));
    }
  }

  void run() {
    const Op loop = split_summed_axes(contractions_.front());
    add_up_before(loop);
    const Coord split = graph_.add_dimension("split", splits_, "ForLoop");
    // Shares differ by one step at most. With more splits than steps, some are empty.
    const Expr steps = loop.connection("counter").size();
    loop.set("begin", steps * split / splits_).set("end", steps * (split + 1) / splits_);
    make_first_kernel(loop, split);
    retile_second_kernel();
  }

private:
  Coord add_tile_like(Coord sum) const {
    return add_macro_tile(graph_, "partial", sum.type(), axes_of(sum));
  }

  /// Of one split's share of `sum`.
  Op add_share(const Region& region, const char* kind, Coord tile, Coord sum, Coord split) const {
    const Axes index = joined({split}, axes_of(sum));
    const Op access = add_access(region, kind, tile, arrays_.at(sum), {index.begin(), index.end()});
    set_inside(access, 0);
    return access;
  }

  void add_up_before(Op anchor) const {
    const Coord part = graph_.add_dimension("part", splits_, "ForLoop");
    const Region region = anchor.region();
    std::vector<Op> ops;
    for (const Op contraction : contractions_) {
      const Coord sum = contraction.connection("accumulator");
      const Coord partial = add_tile_like(sum);
      ops.push_back(add_share(region, "LoadTiled", partial, sum, part));
      ops.push_back(add_assign(region, sum, sum + partial));
    }
    insert_before(anchor, wrap_in_loop(ops, part));
  }

  /// Takes the loop over the sum out of the original kernel.
  void make_first_kernel(Op loop, Coord split) const {
    const Op first = copy_of(kernel_, kernel_.region());
    insert_before(kernel_, first);
    const Region body = first.body();
    std::vector<Region> arms;
    for (Op op = loop; op.parent() != kernel_; op = op.parent())
      arms.push_back(op.region());

    std::vector<Op> ops{loop};
    for (const Op contraction : contractions_) {
      // The copy is free to take the order of registers that suits the store.
      const Coord sum = contraction.connection("accumulator");
      const Coord partial = add_tile_like(sum);
      const Coord copy = add_tile_like(sum);
      contraction.connect("accumulator", partial);
      ops.insert(ops.begin(), add_assign(body, partial, Expr(partial).like(0)));
      ops.push_back(add_assign(body, copy, partial));
      ops.push_back(add_share(body, "StoreTiled", copy, sum, split));
    }
    set_order(body, ops);
    // Where the second kernel will not look at the sum, the first does not compute it.
    for (const Region& arm : arms) {
      const Op conditional = copy_of(arm.owner(), body);
      set_order(conditional.body(arm.branch()), ops);
      ops = {conditional};
    }
    wrap_in_loop(ops, split).set("parallel", true);
  }

  /// What is left is element-wise, and is best spread over many small workgroups.
  void retile_second_kernel() const {
    constexpr int64_t columns = 64;
    constexpr int64_t per_lane = 8;
    const Axes axes = axes_of(kernel_.descendants("StoreTiled").at(0).connection("tile"));
    const std::map<Coord, Coord> fresh = give_own_axes(kernel_.body().ops(), axes);
    for (const Coord axis : axes)
      fresh.at(axis).set("tile", Value()).set("waves", Value());
    fresh.at(axes.back()).set("tile", columns);
    fresh.at(axes[axes.size() - 2])
        .set("tile", std::lcm(Target(graph_).wave_size() * per_lane, columns) / columns);
    kernel_.set("waves", 1);
  }

  Graph graph_;
  Op kernel_;
  std::vector<Op> contractions_;
  int64_t splits_;
  std::map<Coord, Coord> arrays_; ///< for each sum, one like it for each split
};

/// The sum moves to a kernel of its own, so it must not need what the original computes.
void check_movable(Graph graph, Op contraction) {
  const Op kernel = enclosing(contraction, "Kernel");
  const std::vector<Op> step = with_descendants(step_of(contraction));
  bool is_movable = !kernel.descendants("StoreTiled").empty() &&
                    std::ranges::none_of(summed_axes(contraction), is_tile_axis);
  for (Op outer = contraction.parent(); outer != kernel; outer = outer.parent())
    is_movable =
        is_movable && outer.is("Conditional") && outer.resolve("condition").time() <= WS_LAUNCH;
  for (const auto& [storage, users] : users_by_storage(graph)) {
    const auto inside = std::ranges::count_if(users, [&](Op op) { return is_in(step, op); });
    const auto is_its_sum = [&, tile = storage](Op op) {
      return op.connection("accumulator") == tile;
    };
    if (storage.is_register() && std::ranges::none_of(step, is_its_sum))
      is_movable = is_movable && (inside == 0 || inside == std::ssize(users));
  }
  if (!is_movable)
    refuse("SplitK needs a whole sum that shares no tile with the rest of its kernel, and stands "
           "in no "
           "loop: {}",
           contraction.text());
}

void split_sums(Graph graph) {
  const std::vector<Op> contractions = graph.ops("TensorContraction");
  if (contractions.empty())
    graph.remark("there is no matrix product to split");
  for (const Op contraction : contractions) {
    if (contraction != contractions_beside(contraction).front())
      continue;
    const int64_t splits = count_splits(graph, contraction);
    if (splits < 2)
      continue;
    check_movable(graph, contraction);
    Splitter(graph, contraction, splits).run();
    graph.remark("{} workgroups share each sum, and a second kernel adds up their results", splits);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "SplitK", .version = "1.0",
                 .summary = "Shares a long sum between workgroups, and adds up in a second kernel",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "tiling_chosen",
                 .excludes = "tiled", .apply = entry<split_sums>)
