// Decides which values share a kernel. A kernel holds either some matrix products of one shape, or
// any number of other reductions of one shape, with all the element-wise work before and after
// them. Whatever fits neither comes from an earlier kernel, through the workspace.
#include "kernels.hpp"
#include "shares.hpp"

#include <wavesmith/draft/workspace.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using namespace wavesmith::fusion;

namespace {

constexpr size_t most_products = 4;

class Planner {
public:
  explicit Planner(Op kernel)
      : graph_(kernel.context()), values_(kernel), outputs_(kernel.descendants("StoreTiled")) {}

  /// An output may be the memory of an input that only outputs of its own or a lower rank depend
  /// on. So outputs are stored last, and by rank.
  void run(bool is_last) {
    std::ranges::stable_sort(outputs_, {}, [](Op store) { return axes_of_access(store).size(); });
    for (const Op store : Ops(outputs_.rbegin(), outputs_.rend()))
      if (is_in(outputs_, store))
        prepare(outputs_over(axes_of_access(store)));
    Ops waiting;
    while (!outputs_.empty()) {
      Ops stores = outputs_over(axes_of_access(outputs_.front()));
      outputs_ = without(outputs_, stores);
      if (std::ranges::any_of(outputs_, [&](Op host) { return can_join(stores, host); })) {
        waiting = joined(waiting, stores);
        continue;
      }
      for (const Op guest : Ops(waiting))
        if (can_join(same_axes(waiting, axes_of_access(guest)), stores.front(), stores))
          add_once(stores, guest);
      waiting = without(waiting, stores);
      add_kernel(values_, stores, is_last && outputs_.empty());
    }
    purge(values_.kernel());
  }

private:
  static Ops same_axes(Ops stores, const Axes& axes) {
    std::erase_if(stores, [&](Op store) { return !is_same_set(axes_of_access(store), axes); });
    return stores;
  }

  Ops outputs_over(const Axes& axes) const { return same_axes(outputs_, axes); }

  /// Whether prepared stores of one value for each row can go into the kernel of whole rows.
  bool can_join(const Ops& guests, Op host, Ops hosts = {}) const {
    if (hosts.empty())
      hosts = outputs_over(axes_of_access(host));
    const Op leader = leader_of(hosts);
    if (!leader || !leader.is("Reduce") ||
        !is_same_set(axes_of_access(guests.front()), Shape(leader).kept))
      return false;
    return std::ranges::all_of(values_.nearest_reductions(guests), [&](Op reduction) {
      return reduction.is("Reduce") && Shape(reduction) == Shape(leader);
    });
  }

  /// The reduction that gives the kernel of these stores its shape, if any does.
  Op leader_of(const Ops& stores) const {
    const Axes axes = axes_of_access(stores.front());
    const auto merit = [&](Op reduction) {
      const Shape shape(reduction);
      if (is_same_set(shape.kept, axes))
        return reduction.is("Reduce") ? 2 : 3;
      return reduction.is("Reduce") && is_same_set(joined(shape.kept, shape.over), axes) ? 1 : 0;
    };
    const Ops nearest = values_.nearest_reductions(stores);
    const auto best = std::ranges::max_element(nearest, {}, merit);
    return best == nearest.end() || merit(*best) == 0 ? Op() : *best;
  }

  /// Leaves only what one kernel can hold among the values that the stores need.
  void prepare(const Ops& stores) {
    while (true) {
      // An earlier kernel may have taken some of them on.
      const Ops left = without(stores, stored_);
      const Coord obstacle = left.empty() ? Coord() : obstacle_to(left);
      if (!obstacle)
        return;
      compute_earlier(obstacle);
    }
  }

  Coord obstacle_to(const Ops& stores) {
    const Op leader = leader_of(stores);
    const Ops nearest = values_.nearest_reductions(stores);
    if (!leader)
      return nearest.empty() ? Coord() : result_of(nearest.front());
    if (!leader.is("Reduce"))
      return obstacle_to_products(nearest, leader);
    if (is_in(divided_, leader) || !wants_shares(values_, leader))
      return obstacle_to_rows(stores, Shape(leader));
    if (!is_same_set(Shape(leader).kept, axes_of_access(stores.front())))
      return result_of(leader);
    if (const Ops inner = values_.nearest_reductions(Ops{leader}); !inner.empty())
      return result_of(inner.front());
    const Op shared = divide_into_shares(values_, leader);
    divided_.insert(divided_.end(), {leader, shared});
    return result_of(shared);
  }

  Coord obstacle_to_rows(Ops goals, const Shape& shape) const {
    for (Ops inner; !(inner = values_.nearest_reductions(goals)).empty();
         goals = joined(goals, inner))
      for (const Op reduction : inner)
        if (!reduction.is("Reduce") || Shape(reduction) != shape)
          return result_of(reduction);
    return {};
  }

  Coord obstacle_to_products(const Ops& reductions, Op leader) const {
    for (const Op reduction : of_kind(reductions, "TensorContraction"))
      for (const char* role : {"a", "b"})
        if (const Coord operand = reduction.connection(role);
            Shape(reduction) == Shape(leader) && !values_.nearest_reductions(operand).empty())
          return operand;
    for (const Op reduction : without(reductions, {leader}))
      if (reductions.size() > most_products || !multiply_alike(reduction, leader))
        return result_of(reduction);
    return {};
  }

  /// Whether two reductions can share their loop, their instruction and their layouts.
  bool multiply_alike(Op reduction, Op contraction) const {
    if (reduction.is("Reduce") || Shape(reduction) != Shape(contraction) ||
        result_of(reduction).type() != result_of(contraction).type())
      return false;
    const auto types_behind = [&](Coord operand) {
      std::vector<ws_type> types;
      for (const Op op : slice_of(values_.ops(), values_.writers_of(operand)))
        for (const Coord tile : registers_of(op, true))
          types.push_back(tile.type());
      return types;
    };
    const Coord axis = own_axes(contraction, "a").front();
    return std::ranges::equal(
        operands_along(reduction, axis), operands_along(contraction, axis), [&](Coord a, Coord b) {
          return is_same_set(axes_of(a), axes_of(b)) && types_behind(a) == types_behind(b);
        });
  }

  /// From here on the tile is loaded from the workspace.
  void compute_earlier(Coord tile) {
    const Region body = values_.kernel().body();
    const Axes axes = axes_of(tile);
    const std::vector<Expr> index(axes.begin(), axes.end());
    const Coord array = add_workspace_array(graph_, stem(tile), tile.type(), axes);
    // The copy is free to take the order of registers that suits the store.
    const Coord copy = add_macro_tile(graph_, stem(tile), tile.type(), axes);
    const Op assign = add_assign(body, copy, tile);
    const Op store = add_access(body, "StoreTiled", copy, array, index);
    insert_after(values_.writers_of(tile).back(), assign);
    insert_after(assign, store);
    prepare({store});

    const Ops riders = outputs_that_follow_from(store);
    add_kernel(values_, joined({store}, riders), false);
    outputs_ = without(outputs_, riders);
    stored_ = joined(stored_, riders);
    for (const Op op : joined(values_.writers_of(tile), {assign}))
      purge(op);
    replace(store, {add_access(body, "LoadTiled", tile, array, index)});
    graph_.remark("%{} goes through the workspace", array.name());
  }

  /// Those that need no other reductions than `store` does, and that can overwrite no input.
  Ops outputs_that_follow_from(Op store) const {
    const Ops at_hand = values_.nearest_reductions(Ops{store});
    const Ops loads = of_kind(values_.ops(), "LoadTiled");
    Ops stores = outputs_over(axes_of_access(store));
    std::erase_if(stores, [&](Op output) {
      const Ops needed = values_.nearest_reductions(Ops{output});
      return needed.empty() || !is_subset(needed, at_hand) ||
             std::ranges::any_of(loads, [&](Op load) {
               return load.get("index").exprs() == output.get("index").exprs() &&
                      !is_in_workspace(load.connection("tensor"));
             });
    });
    return stores;
  }

  Graph graph_;
  Values values_;
  Ops outputs_; ///< the stores that no kernel has yet
  Ops stored_;  ///< those that went into the kernel of an earlier value
  Ops divided_; ///< the reductions that give or combine shares
};

void fuse_reductions(Graph graph) {
  Ops kernels = graph.ops("Kernel");
  std::erase_if(kernels, [](Op kernel) { return !kernel.get("unplanned").boolean_or(false); });
  for (const Op kernel : kernels)
    Planner(kernel).run(kernel == kernels.back());
  if (!kernels.empty())
    erase_unused_tiles(graph);
  const size_t launches = graph.ops("Kernel").size();
  graph.remark("the formula takes {} launch{}", launches, launches == 1 ? "" : "es");
}

} // namespace

WAVESMITH_PLUGIN(.name = "FuseReductions", .version = "1.0",
                 .summary = "Decides which reductions share a kernel, and which come earlier",
                 .role = WS_PASS, .needs = "contractions_found", .establishes = "nested",
                 .apply = entry<fuse_reductions>)
