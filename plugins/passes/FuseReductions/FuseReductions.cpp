// Decides which values share a kernel. A kernel holds either some matrix products of one shape, or
// other reductions of one shape, with all the element-wise work before and after them. Whatever
// fits neither comes from an earlier kernel, through the workspace.
#include "kernels.hpp"
#include "packed.hpp"
#include "products.hpp"
#include "relay.hpp"
#include "reorder.hpp"
#include "rounds.hpp"
#include "shares.hpp"

#include <wavesmith/draft/workspace.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using namespace wavesmith::fusion;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"terms_per_byte", WS_OPTION_INTEGER, "0",
     "the terms of a product that pay for moving one byte of an operand into a form that tile "
     "copies take; 0 moves none"},
}};

/// An index that goes block by block has two axes, and a constant subscript has none.
std::pair<size_t, size_t> rank_of(Op store) {
  const size_t axes = axes_of_access(store).size();
  return {std::min(axes, store.get("index").items().size()), axes};
}

class Planner {
public:
  explicit Planner(Op kernel)
      : graph_(kernel.context()), values_(kernel), outputs_(kernel.descendants("StoreTiled")) {}

  /// An output may be the memory of an input that only outputs of its own or a lower rank depend
  /// on. So outputs are stored last, and by rank.
  void run(bool is_last) {
    std::ranges::stable_sort(outputs_, {}, rank_of);
    for (const Op blocks : of_kind(values_.ops(), "ReduceBlocks"))
      for (const Op reduction : values_.nearest_reductions(Ops{blocks}))
        if (is_in(values_.ops(), reduction) && !leaves_blocks_whole(reduction, blocks))
          compute_earlier({result_of(reduction)});
    for (const Op contraction : of_kind(values_.ops(), "TensorContraction"))
      reduce_in_epilogue(contraction);
    prepare_outputs();
    Ops waiting;
    while (!outputs_.empty()) {
      Ops stores = outputs_over(axes_of_access(outputs_.front()));
      outputs_ = without(outputs_, stores);
      if (std::ranges::any_of(outputs_, [&](Op host) { return can_join(stores, host); })) {
        waiting = joined(waiting, stores);
        continue;
      }
      for (const Op guest : Ops(waiting))
        if (can_join(stores_over(waiting, axes_of_access(guest)), stores.front(), stores))
          add_once(stores, guest);
      waiting = without(waiting, stores);
      add_kernel(stores, is_last && outputs_.empty());
    }
    purge(values_.kernel());
  }

private:
  Ops outputs_over(const Axes& axes) const { return stores_over(outputs_, axes); }

  /// Whether prepared stores of one value for each row can go into the kernel of whole rows.
  bool can_join(const Ops& guests, Op host, Ops hosts = {}) const {
    if (hosts.empty())
      hosts = outputs_over(axes_of_access(host));
    if (const std::optional<Sweep> sweep = sweep_of(hosts))
      return sweep->columns && sweep->columns.size().constant() &&
             is_same_set(axes_of_access(guests.front()), sweep->kept) &&
             sweep->obstacle_to(joined(hosts, guests)).empty();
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

  std::optional<Sweep> sweep_of(const Ops& stores) const {
    const Op leader = leader_of(stores);
    if (!leader || is_in(divided_, leader) || leader.get("share") ||
        !is_same_set(Shape(leader).kept, axes_of_access(stores.front())))
      return std::nullopt;
    return Sweep::led_by(values_, leader);
  }

  void add_kernel(const Ops& stores, bool last) const {
    const std::optional<Sweep> sweep =
        sweep_of(stores_over(stores, axes_of_access(stores.front())));
    if (sweep)
      add_chain(values_, *sweep, stores, last, [](Op rest) { Planner(rest).run(false); });
    else
      fusion::add_kernel(values_, stores, last);
  }

  /// Whether a tile of the reduction's kernel would hold many neighbours along the blocks' axis.
  bool leaves_blocks_whole(Op reduction, Op blocks) const {
    const Coord axis = axes_of(blocks.connection("tile")).back();
    if (reduction.is("Reduce"))
      return !is_in(Shape(reduction).kept, axis);
    Ops others = without(values_.ops(), {reduction});
    std::erase_if(others, std::not_fn(is_reduction));
    return is_in(joined(own_axes(reduction, "a"), own_axes(reduction, "b")), axis) &&
           !is_in(slice_of(values_.ops(), others), reduction);
  }

  /// If its results are reduced, each tile of a product does its share of that.
  void reduce_in_epilogue(Op contraction) {
    while (is_in(values_.ops(), contraction)) {
      const std::optional<Epilogue> epilogue = reducing_epilogue(values_, outputs_, contraction);
      const auto is_chained = [&](Op reduce) { return Sweep::led_by(values_, reduce).has_value(); };
      if (!epilogue ||
          (epilogue->stores.empty() && std::ranges::all_of(epilogue->reduces, is_chained)))
        return;
      if (const Tiles obstacle = obstacle_to_products(values_, epilogue->products, contraction);
          !obstacle.empty()) {
        compute_earlier(obstacle);
        continue;
      }
      if (!epilogue->stores.empty())
        result_of(contraction).set("axes", axes_of_access(epilogue->stores.front()));
      const Tiles partials = share_among_tiles(epilogue->reduces, contraction);
      divided_ = joined(divided_, epilogue->reduces);
      hand_over(partials, store_in_workspace(partials), epilogue->stores);
    }
  }

  /// What one output sends to an earlier kernel may break the chain that another had counted on.
  void prepare_outputs() {
    for (bool is_settled = false; !is_settled;) {
      is_settled = true;
      for (const Op store : Ops(outputs_.rbegin(), outputs_.rend()))
        if (is_in(outputs_, store) && prepare(outputs_over(axes_of_access(store))))
          is_settled = false;
    }
  }

  /// Leaves only what one kernel can hold among the values that the stores need. Returns whether
  /// any had to go.
  bool prepare(const Ops& stores) {
    for (bool has_moved = false;; has_moved = true) {
      // An earlier kernel may have taken some of them on.
      const Ops left = without(stores, stored_);
      const Tiles obstacle = left.empty() ? Tiles() : obstacle_to(left);
      if (obstacle.empty())
        return has_moved;
      compute_earlier(obstacle);
    }
  }

  /// Tiles with the same axes, which must come from an earlier kernel.
  Tiles obstacle_to(const Ops& stores) {
    const Op leader = leader_of(stores);
    const Ops nearest = values_.nearest_reductions(stores);
    if (!leader)
      return nearest.empty() ? Tiles() : results_of(alike(nearest, nearest.front()));
    if (const std::optional<Sweep> sweep = sweep_of(stores)) {
      const Tiles obstacle = sweep->obstacle_to(stores);
      return obstacle.empty() && sweep->search_bounds(stores) ? sweep->obstacle_to(stores)
                                                              : obstacle;
    }
    if (!leader.is("Reduce")) {
      if (is_in(slice_of(values_.ops(), without(nearest, {leader})), leader))
        return {result_of(leader)}; // it goes there anyway, for what reduces it
      const Tiles obstacle = obstacle_to_products(values_, nearest, leader);
      return obstacle.empty() ? operand_to_relay(values_, nearest, stores) : obstacle;
    }
    const bool is_reread = !is_same_set(Shape(leader).kept, axes_of_access(stores.front()));
    if (is_in(divided_, leader) || leader.get("share") || !wants_shares(values_, leader, is_reread))
      return obstacle_to_rows(stores, Shape(leader));
    const Ops group = alike(nearest, leader);
    if (is_reread)
      return results_of(group);
    for (const Op reduce : group)
      if (const Ops inner = values_.nearest_reductions(Ops{reduce}); !inner.empty())
        return results_of(alike(inner, inner.front()));
    divided_ = joined(divided_, group);
    return share_among_workgroups(values_, group);
  }

  /// A reduction over shares is so short that each workgroup may repeat it for its own results.
  static bool fits(const Shape& own, const Shape& shape) {
    return own == shape || (own.over == shape.over && own.over.front().get("share") &&
                            is_subset(own.kept, shape.kept));
  }

  Tiles obstacle_to_rows(const Ops& stores, const Shape& shape) const {
    for (Ops goals = stores, inner; !(inner = values_.nearest_reductions(goals)).empty();
         goals = joined(goals, inner))
      for (const Op reduction : inner)
        if (!reduction.is("Reduce") || !fits(Shape(reduction), shape))
          return results_of(alike(inner, reduction));
    return obstacle_to_rounds(values_, stores, shape);
  }

  void compute_earlier(const Tiles& tiles) {
    const Ops stores = store_in_workspace(tiles);
    prepare(stores);
    hand_over(tiles, stores, outputs_that_follow_from(stores));
  }

  Ops store_in_workspace(const Tiles& tiles) const {
    const Region body = values_.kernel().body();
    Ops stores;
    for (const Coord tile : tiles) {
      const Axes axes = axes_of(tile);
      const Coord array = add_workspace_array(graph_, stem(tile), tile.type(), axes);
      // The copy is free to take the order of registers that suits the store.
      const Coord copy = add_macro_tile(graph_, stem(tile), tile.type(), axes);
      const Op assign = add_assign(body, copy, tile);
      stores.push_back(add_access(body, "StoreTiled", copy, array, {axes.begin(), axes.end()}));
      insert_after(values_.writers_of(tile).back(), assign);
      insert_after(assign, stores.back());
    }
    return stores;
  }

  /// Gives those stores and some outputs a kernel. From here on the tiles are loaded.
  void hand_over(const Tiles& tiles, const Ops& stores, const Ops& outputs) {
    add_kernel(joined(stores, outputs), false);
    outputs_ = without(outputs_, outputs);
    stored_ = joined(stored_, outputs);
    for (size_t i = 0; i < tiles.size(); ++i) {
      const Op store = stores[i];
      const Coord array = store.connection("tensor");
      for (const Coord tile : {tiles[i], store.connection("tile")})
        std::ranges::for_each(values_.writers_of(tile), purge);
      replace(store, {add_access(store.region(), "LoadTiled", tiles[i], array,
                                 store.get("index").exprs())});
      graph_.remark("%{} goes through the workspace", array.name());
    }
  }

  /// Those that need no other reductions than `stores` do, and that can overwrite no input.
  Ops outputs_that_follow_from(const Ops& stores) const {
    const Ops at_hand = values_.nearest_reductions(stores);
    Ops outputs = outputs_over(axes_of_access(stores.front()));
    std::erase_if(outputs, [&](Op output) {
      const Ops needed = values_.nearest_reductions(Ops{output});
      return needed.empty() || !is_subset(needed, at_hand) ||
             may_overwrite(output, values_.ops()) ||
             !of_kind(values_.elementwise_slice({output}), "ReduceBlocks").empty();
    });
    return outputs;
  }

  Graph graph_;
  Values values_;
  Ops outputs_; ///< the stores that no kernel has yet
  Ops stored_;  ///< those that went into the kernel of an earlier value
  Ops divided_; ///< the reductions that combine shares
};

void fuse_reductions(Graph graph) {
  Ops kernels = graph.ops("Kernel");
  std::erase_if(kernels, [](Op kernel) { return !kernel.get("unplanned").boolean_or(false); });
  for (const Op kernel : kernels) {
    for (const Op contraction : kernel.descendants("TensorContraction"))
      for (const Op copying : reorder_operands(Values(kernel), contraction))
        Planner(copying).run(false);
    Planner(kernel).run(kernel == kernels.back());
  }
  if (!kernels.empty()) {
    pack_apart(graph);
    erase_unused_tiles(graph);
  }
  const size_t launches = graph.ops("Kernel").size();
  graph.remark("the formula takes {} launch{}", launches, launches == 1 ? "" : "es");
}

} // namespace

WAVESMITH_PLUGIN(.name = "FuseReductions", .version = "1.0",
                 .summary = "Decides which reductions share a kernel, and which come earlier",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "contractions_found",
                 .establishes = "nested", .apply = entry<fuse_reductions>)
