#include "groups.hpp"

#include "lanes.hpp"

#include <wavesmith/variables.hpp>

namespace wavesmith {

namespace {

constexpr int64_t groups_per_lane = 4;

class Dealer {
public:
  Dealer(Op kernel, const Groups& groups, Expr length, Coord group, Coord block)
      : graph_(kernel.context()), kernel_(kernel), group_(group), block_(block),
        tiles_(ceil_div(follow_edges(length), groups.tile)),
        most_(bounded_product({group.size(), block.size()})) {}

  Coord run() {
    const Expr slots = within(
        select(less(0, most_), minimum(block_.size() + group_.size(), most_), most_), 0, INT32_MAX);
    const Coord slot = graph_.add_dimension("slot", slots, "ForLoop");
    const Coord number = graph_.add_dimension("tile_number", most_, "ForLoop");
    const Op inner = wrap_in_loop(kernel_.body().ops(), block_).set("parallel", true);
    const Op outer = wrap_in_loop({inner}, group_).set("parallel", true);
    const Op all = wrap_in_loop({outer}, number).set("parallel", true);

    kernel_.set("gaps", true);
    const Coord total = count_tiles(all);
    all.set("begin", first_of_slot(all, slot, total, slots))
        .set("end",
             select(less(slot + 1, slots), first_of_slot(all, slot + 1, total, slots), total));
    // A loop of one step binds each index to what the search has found.
    const auto [group, before] = find_group(outer, number);
    const Expr own = within(group, 0, std::max<int64_t>(group_.size().facts().max - 1, 0));
    const Expr block =
        within(number - before, 0, std::max<int64_t>(block_.size().facts().max - 1, 0));
    outer.set("begin", own).set("end", own + 1);
    inner.set("begin", block).set("end", block + 1);
    return slot;
  }

private:
  Coord start_at_zero(Op anchor, const std::string& name) const {
    const Coord variable = graph_.add_coordinate(
        "Variable", name, {{"type", "i64"}, {"time", "workgroup"}, {"min", 0}, {"max", INT32_MAX}});
    insert_before(anchor, add_assign(anchor.region(), variable, graph_.integer(0)));
    return variable;
  }

  /// A loop over all groups, a few for each lane. `visit` gets the tiles of a lane's groups, and an
  /// operation before which to work.
  template <class Visit> void for_all_groups(Op anchor, const Visit& visit) const {
    const int64_t at_once = groups_per_lane * Target(graph_).wave_size();
    const Coord round =
        graph_.add_dimension("search_round", ceil_div(group_.size(), at_once), "ForLoop");
    const Op end = anchor.region().add("NOP");
    insert_before(anchor, end);
    wrap_in_loop({end}, round).set("tail", true);
    const Lanes lanes(end);
    std::vector<Expr> counts;
    for (int64_t i = 0; i < groups_per_lane; ++i) {
      const Expr group = round * at_once + lanes.lane() * groups_per_lane + i;
      counts.push_back(lanes.keep(select(less(group, group_.size()),
                                         substitute(tiles_, {{group_, group}}), group.like(0))));
    }
    visit(counts, end);
    purge(end);
  }

  static Expr sum_of(const std::vector<Expr>& counts) {
    return std::accumulate(counts.begin() + 1, counts.end(), counts.front());
  }

  static void update(Op anchor, Coord variable, Expr value) {
    insert_before(anchor, add_assign(anchor.region(), variable, within(value, 0, INT32_MAX)));
  }

  Coord count_tiles(Op anchor) const {
    const Coord total = start_at_zero(anchor, "tiles");
    for_all_groups(anchor, [&](const std::vector<Expr>& counts, Op end) {
      update(end, total, total + Lanes(end).combine(WS_ADD, sum_of(counts)));
    });
    return total;
  }

  /// The tiles are spread evenly over the slots, so that no die is left with the empty ones. On one
  /// die those come last, and then the workgroups that share an operand keep in step.
  Coord first_of_slot(Op anchor, Expr slot, Coord total, Expr slots) const {
    const Expr divisor = maximum(slots, 1);
    if (Target(graph_)["dies"].integer_or(1) == 1)
      return compute_before(anchor, "first_tile",
                            within(minimum(slot * ceil_div(total, divisor), total), 0, INT32_MAX));
    const Expr fraction = within(total % divisor * (int64_t{UINT32_MAX} / divisor), 0, UINT32_MAX);
    return compute_before(
        anchor, "first_tile",
        within(slot * (total / divisor) + make_expr(WS_MUL_HIGH, {slot, fraction}), 0, INT32_MAX));
  }

  /// The group of a tile, and how many tiles those before it have.
  std::pair<Coord, Coord> find_group(Op anchor, Coord number) const {
    const Coord group = start_at_zero(anchor, "group");
    const Coord before = start_at_zero(anchor, "tiles_before");
    const Coord seen = start_at_zero(anchor, "tiles_seen");
    for_all_groups(anchor, [&](const std::vector<Expr>& counts, Op end) {
      const Lanes lanes(end);
      const Expr through = lanes.keep(seen + lanes.running_sum(sum_of(counts)));
      Expr running = through - sum_of(counts);
      Expr passed = graph_.integer(0);
      Expr reached = passed;
      for (const Expr count : counts) {
        running = lanes.keep(running + count);
        passed = passed + select(less_equal(running, number), passed.like(1), passed.like(0));
        reached = select(less_equal(running, number), running, reached);
      }
      update(end, group, group + lanes.combine(WS_ADD, passed));
      update(end, before, maximum(before, lanes.combine(WS_MAX, reached)));
      update(end, seen, lanes.combine(WS_MAX, through));
    });
    return {group, before};
  }

  Graph graph_;
  Op kernel_;
  Coord group_; ///< the two counters
  Coord block_;
  Expr tiles_; ///< of one group
  Expr most_;  ///< tiles in all, if every group spans the whole axis
};

} // namespace

std::optional<Groups> groups_among(const Axes& axes) {
  for (const Coord axis : axes)
    if (const Coord group = axis.get("group") ? coordinate_of(axis.get("group").expr()) : Coord();
        is_in(axes, group) && group.get("tile").integer_or(1) == 1)
      return Groups{axis, group, axis.get("tile").integer_or(1)};
  return std::nullopt;
}

Coord deal_out_tiles(Op kernel, const Groups& groups, Expr length,
                     const std::map<Coord, Coord>& counters) {
  Graph(kernel.context()).remark("each workgroup searches for its {}", groups.group.name());
  return Dealer(kernel, groups, length, counters.at(groups.group), counters.at(groups.axis)).run();
}

} // namespace wavesmith
