#include "sweep.hpp"

#include "products.hpp"

#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/intervals.hpp>

namespace wavesmith::fusion {

namespace {

/// Beyond these, two launches with tiles of their own do better than repeated inner products.
constexpr int64_t longest_depth = 640;
constexpr int64_t most_columns = 512;
constexpr int64_t most_inner = 3;

Axes longest_first(Axes axes) {
  std::ranges::reverse(axes);
  std::ranges::stable_sort(axes, std::greater(),
                           [](Coord axis) { return expected_size(axis).value_or(INT32_MAX); });
  return axes;
}

bool has_instruction(Op product, Coord depth, int bits) {
  if (bit_size(result_of(product).type()) != bits)
    return false;
  const Router router({Factors(product, product.connection("a"), depth),
                       Factors(product, product.connection("b"), depth)},
                      result_of(product).type());
  return std::ranges::any_of(Target(Graph(product.context())).matrix_instructions(),
                             [&](const MatrixInstruction& one) {
                               const std::optional<Route> route = router.route(one, {1, 1});
                               return one.m <= 16 && route && suits_chain(*route);
                             });
}

/// The operand that has none of the `swept` axes, and the other.
std::array<Coord, 2> kept_and_streamed(Op product, const Axes& swept) {
  const Coord a = product.connection("a");
  const Coord b = product.connection("b");
  return overlap(axes_of(a), swept) ? std::array{b, a} : std::array{a, b};
}

} // namespace

std::optional<Sweep> Sweep::led_by(const Values& values, Op reduction) {
  if (!of_kind(values.ops(), "ReduceBlocks").empty() && !reduction.is("Reduce") &&
      block_along(values.ops(), axes_of(result_of(reduction)).back()) > 1)
    return std::nullopt;
  for (const char* role : reduction.is("Reduce") ? std::vector{"tile"} : std::vector{"a", "b"})
    if (Sweep sweep(values); sweep.take_axes(reduction, reduction.connection(role)))
      return sweep;
  return std::nullopt;
}

/// `middle` spans the results of the inner products.
bool Sweep::take_axes(Op reduction, Coord middle) {
  const Shape shape(reduction);
  over = shape.over;
  bits_ = bit_size(result_of(reduction).type());
  kept = without(axes_of(middle), over);
  rows = kept;
  if (!reduction.is("Reduce")) {
    const Axes own = without(shape.kept, kept);
    if (own.size() != 1 || !is_short(own.front(), most_columns))
      return false;
    columns = own.front();
    rows = own_axes(reduction, reduction.connection("a") == middle ? "a" : "b");
  }
  swept = longest_first(over).front();
  const Ops sources = sources_of(reduction);
  const Axes free = rows;
  for (const Op product : of_kind(sources, "TensorContraction")) {
    const auto [own, streamed] = kept_and_streamed(product, over);
    rows = longest_first(without(among(free, axes_of(own)), axes_of(streamed)));
    bits_ = columns ? bits_ : bit_size(result_of(product).type());
    if (!rows.empty() && is_inner(product))
      return is_member(reduction);
  }
  rows = longest_first(free);
  const auto runs = [&](Op source) { return is_member(source) && is_running(source, reduction); };
  return columns && of_kind(sources, "TensorContraction").empty() && is_member(reduction) &&
         std::ranges::any_of(sources, runs);
}

/// A size that nothing gives is taken to be long, unless the alternative would also go through the
/// inner results again for their maximum.
bool Sweep::is_short(Coord axis, int64_t most) const {
  const std::optional<int64_t> size = expected_size(axis);
  return size ? *size <= most
              : std::ranges::any_of(values_->ops(), [](Op op) { return bool(maximum_in(op)); });
}

bool Sweep::is_inner(Op reduction) const {
  if (reduction.is("Reduce"))
    return false;
  const Shape shape(reduction);
  const auto [own, streamed] = kept_and_streamed(reduction, over);
  return shape.over.size() == 1 && is_subset(shape.kept, joined(kept, over)) &&
         is_subset(rows, axes_of(own)) && !overlap(axes_of(own), over) &&
         is_in(axes_of(streamed), swept) && !overlap(axes_of(streamed), rows) &&
         is_short(shape.over.front(), longest_depth) &&
         has_instruction(reduction, shape.over.front(), bits_);
}

bool Sweep::is_member(Op reduction) const {
  const Shape shape(reduction);
  if (!is_same_set(shape.over, over))
    return false;
  if (reduction.is("Reduce"))
    return is_subset(shape.kept, kept) && is_subset(rows, shape.kept) &&
           (is_same_set(shape.kept, kept) || !is_float(result_of(reduction).type()));
  const auto [middle, streamed] = operands(reduction);
  return columns && is_same_set(shape.kept, joined(kept, {columns})) &&
         is_same_set(axes_of(middle), joined(kept, over)) && !overlap(axes_of(streamed), rows) &&
         has_instruction(reduction, swept, bits_);
}

std::array<Coord, 2> Sweep::operands(Op member) const {
  if (member.is("Reduce"))
    return {};
  const auto [streamed, middle] = operands_along(member, columns);
  return {middle, streamed};
}

/// The reductions that its terms are computed from, on the side that has the rows.
Ops Sweep::sources_of(Op member) const {
  return member.is("Reduce") ? values_->nearest_reductions(Ops{member})
                             : values_->nearest_reductions(operands(member)[0]);
}

/// Whether the member's terms read the maximum only through a weight.
bool Sweep::is_running(Op maximum, Op member) const {
  const Ops goals = member.is("Reduce") ? Ops{member} : values_->writers_of(operands(member)[0]);
  const Coord top = result_of(maximum);
  const auto is_in_sweep = [&](Op source) { return is_same_set(Shape(source).over, over); };
  return maximum.is("Reduce") && std::ranges::none_of(sources_of(maximum), is_in_sweep) &&
         std::ranges::all_of(values_->elementwise_slice(goals),
                             [&](Op op) { return !reads(op, top) || maximum_in(op) == top; });
}

Tiles Sweep::obstacle_to_operand(Coord operand) const {
  const Ops sources = values_->nearest_reductions(operand);
  if (sources.empty())
    return {};
  const Coord first = result_of(sources.front());
  return {is_same_set(axes_of(first), axes_of(operand)) ? operand : first};
}

/// A step then finds its values side by side in the workspace.
Tiles Sweep::with_swept_last(Tiles tiles) const {
  for (const Coord tile : tiles)
    if (is_in(axes_of(tile), swept))
      tile.set("axes", joined(without(axes_of(tile), {swept}), {swept}));
  return tiles;
}

Tiles Sweep::obstacle_to(const Ops& stores) const {
  Ops members = values_->nearest_reductions(stores);
  for (const Op reduction : members)
    if (!is_member(reduction))
      return results_of(alike(members, reduction));
  Ops inner;
  for (size_t i = 0; i < members.size(); ++i) {
    const Op member = members[i];
    const Ops sources = sources_of(member);
    const auto is_maximum = [&](Op source) {
      return is_member(source) && is_running(source, member);
    };
    for (const Op source : sources)
      if (!is_inner(source) && !is_maximum(source))
        return with_swept_last(results_of(alike(sources, source)));
    for (const Op source : sources)
      add_once(is_inner(source) ? inner : members, source);
    if (const Coord streamed = operands(member)[1])
      if (const Tiles obstacle = obstacle_to_operand(streamed); !obstacle.empty())
        return obstacle;
  }
  for (const Op product : inner)
    for (const char* role : {"a", "b"})
      if (const Tiles obstacle = obstacle_to_operand(product.connection(role)); !obstacle.empty())
        return obstacle;
  const Ops outer = of_kind(members, "TensorContraction");
  if (outer.size() > 2 || std::ssize(inner) > most_inner)
    return {result_of(outer.size() > 1 ? outer.back() : inner.back())};
  return {};
}

Ops Sweep::members_in(const Ops& ops) const {
  Ops members = ops;
  std::erase_if(members, [&](Op op) { return !is_reduction(op) || !is_in(Shape(op).over, swept); });
  return members;
}

std::vector<Expr> Sweep::common_conditions(const Ops& members) const {
  std::vector<Expr> all = conditions_of(members.front(), operands(members.front())[0]);
  for (const Op member : members)
    all = among(all, conditions_of(member, operands(member)[0]));
  return all;
}

Ops Sweep::slice(const Ops& stores) const {
  const Ops all = values_->ops();
  Tiles needed;
  Ops found;
  for (const Op op : std::views::reverse(all)) {
    if (!is_in(stores, op) && !overlap(registers_of(op, true), needed))
      continue;
    found.insert(found.begin(), op);
    if (!op.is("TensorContraction"))
      needed = joined(needed, registers_of(op, false));
    else if (!is_inner(op))
      add_once(needed, operands(op)[0]);
  }
  return found;
}

bool Sweep::search_bounds(const Ops& stores) const {
  const Graph graph(swept.context());
  Ops members = without(slice(stores), stores);
  std::erase_if(members, [&](Op op) { return !is_reduction(op) || is_inner(op); });
  const std::vector<Expr> conditions = common_conditions(members);
  const Expr all = all_of(graph, conditions);
  const auto is_computed = [&](Coord tile) { return !values_->nearest_reductions(tile).empty(); };
  const auto is_bound = [](Coord tile) { return bool(tile.get("bounds")); };
  const Tiles tiles = of_kind(references(all), "MacroTile");
  if (over.size() != 1 || Solver(swept).solve(all) || std::ranges::any_of(tiles, is_computed) ||
      std::ranges::any_of(tiles, is_bound))
    return false;
  Op anchor = members.front();
  for (const Op member : members)
    if (const Op masking = masking_of(values_->ops(), operands(member)[0]))
      anchor = order(masking, anchor) == WS_BEFORE ? masking : anchor;
  const auto find = [&](const char* by) {
    const Reduction search(by, {convert(WS_I32, swept)}, all, over);
    const Coord tile = add_macro_tile(graph, by, WS_I32, search.kept_axes()).set("bounds", true);
    for (const Op op : search.add_to(anchor.region(), tile))
      insert_before(anchor, op);
    return convert(WS_I64, tile);
  };
  const Expr first = find("min");
  const Expr is_between = less_equal(first, swept) & less_equal(swept, find("max"));
  for (const Op member : members)
    restrict_terms(member, operands(member)[0], is_between);
  graph.remark("the condition along {} cannot be solved, so its bounds are searched for",
               swept.name());
  return true;
}

} // namespace wavesmith::fusion
