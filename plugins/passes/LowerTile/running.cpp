#include "running.hpp"

#include "bounds.hpp"

#include <wavesmith/variables.hpp>

#include <numbers>

namespace wavesmith {

namespace {

/// Up to here, an exponent is exact enough if the maximum is rounded once more before it is
/// subtracted. Beyond, the largest term's might come out far from 0.
constexpr double modest_exponent = 4096;

Expr real(Expr like, double value) {
  return Graph(like.context()).literal(like.type(), {.real = value});
}

/// The operand that a value is a multiple of, and the factor, if the launcher knows that.
std::pair<Expr, Expr> factored(Expr value) {
  const ws_opcode opcode = value.opcode();
  if (opcode == WS_MUL || opcode == WS_SCALE)
    for (const size_t i : {0, 1})
      if (value.operand(i).time() <= WS_LAUNCH)
        return {value.operand(1 - i), value.operand(i)};
  if (opcode == WS_DIV && value.operand(1).time() <= WS_LAUNCH)
    return {value.operand(0), 1 / value.operand(1)};
  return {value, value.like(1)};
}

Expr is_modest(Expr factor) {
  return less(real(factor, 0x1p-60), factor) & less(factor, real(factor, 0x1p60));
}

/// Has a product that only `user` reads take the sign of a modest factor, in the operand that is
/// loaded once. Returns whether it could.
bool move_sign(Expr raw, Expr factor, Op user) {
  const Ops ops = user.region().ops();
  const Coord sum = coordinate_of(raw);
  const auto product = std::ranges::find_if(
      ops, [&](Op op) { return op.is("TensorContraction") && result_of(op) == sum; });
  const auto is_other_reader = [&](Op op) {
    return op != user && op != *product && !maximum_in(op) && reads(op, sum);
  };
  const Expr is_negative = is_modest(make_expr(WS_NEG, {factor}));
  if (product == ops.end() || is_negative.is(0) || std::ranges::any_of(ops, is_other_reader) ||
      (user.is("Assign") &&
       std::ranges::count_if(ops, [&](Op op) { return reads(op, result_of(user)); }) > 2))
    return false;
  const std::optional<Chain> chain = Chain::of(enclosing(user, "Kernel"));
  if (!chain)
    return false;
  const Coord operand = chain->operands(*product)[0];
  const Op load = Sources(*product).writer_of(operand);
  if (!load || !load.is("LoadTiled") || !is_float(operand.type()) || operand.type() == WS_E8M0)
    return false;
  const Expr negated = make_expr(WS_NEG, {convert(sum.type(), operand)});
  const Op negate = add_assign(user.region(), operand, convert(operand.type(), negated));
  insert_after(load, negate);
  wrap({negate}, "Conditional", {{"condition", is_negative}});
  return true;
}

} // namespace

Terms::Terms(Op largest) {
  const Region region = largest.region();
  const Sources sources(largest);
  const Expr term = Reduction(largest).factors.front();
  const Op assign = coordinate_of(term) ? sources.assign_of(coordinate_of(term)) : Op();
  const Expr whole = assign ? assign.get("value").expr() : term;
  const auto [raw, factor] = factored(whole);
  const Axes axes = axes_of(largest.connection("tile"));

  const Ops ops = region.ops();
  tile = coordinate_of(raw);
  const auto needs_it = [&](Op op) { return op != largest && !maximum_in(op) && reads(op, tile); };
  if (!tile || !writes(region.owner(), tile) || !is_same_set(axes_of(tile), axes) ||
      std::any_of(std::ranges::find(ops, largest), ops.end(), needs_it)) {
    tile = add_macro_tile(Graph(largest.context()), "terms", raw.type(), axes);
    insert_before(largest, add_assign(region, tile, raw).set("rough", true));
  }
  const Expr size =
      move_sign(raw, factor, assign ? assign : largest) ? make_expr(WS_ABS, {factor}) : factor;
  const Expr is_usual = is_modest(size);
  slope = select(is_usual, size, factor.like(1));
  if (!is_usual.is(1)) {
    const Op apply = add_assign(region, tile, substitute(whole, {{raw, tile}}));
    insert_before(largest, apply);
    unusual = wrap({apply}, "Conditional", {{"condition", make_expr(WS_NOT, {is_usual})}});
  }
  largest.set("factors", std::vector{tile});
}

void follow_maximum(Op largest, const Terms& terms, Op weight, const std::vector<Coord>& sums) {
  const Graph graph(largest.context());
  const Op loop = largest.parent();
  const Coord top = result_of(largest);
  const Expr infinity = real(top, INFINITY);
  const bool is_natural = weight.get("value").expr().opcode() == WS_EXP;
  Expr slope = terms.slope * real(top, is_natural ? std::numbers::log2e : 1);
  if (slope.opcode() != WS_LITERAL)
    slope = compute_before(loop, "slope", slope);
  const auto add_tile = [&](const char* name) {
    return add_macro_tile(graph, name, top.type(), axes_of(top));
  };
  const auto start = [&](const char* name, Expr value) {
    const Coord tile = add_tile(name);
    insert_before(loop, add_assign(loop.region(), tile, value));
    return tile;
  };
  const Coord base = start("base", lowest_like(top));
  const Coord offset = start("offset", slope.like(0));
  const Coord threshold = start("threshold", make_expr(WS_NEG, {infinity}));

  const Expr next = make_expr(WS_MAX_NAN, {top, lowest_like(top)});
  const auto rescale = [&](const Region& region) {
    const Coord factor = add_tile("rescale");
    Ops ops{
        add_assign(region, factor, make_expr(WS_EXP2, {(base - next) * slope})).set("rough", true)};
    for (const Coord sum : sums)
      ops.push_back(add_assign(region, sum, sum * factor));
    return ops;
  };

  // A huge maximum is subtracted from the terms themselves, in every step.
  const Region body = loop.body();
  const Coord shift = add_tile("shift");
  const Expr is_huge = less(real(top, modest_exponent), make_expr(WS_ABS, {base * slope}));
  const Expr room = named(loop, "room", weight.get("headroom").integer() / slope);
  Ops rise = rescale(body);
  for (const auto& [tile, value] :
       {std::pair{base, next},
        {shift, select(is_huge, base, next.like(0))},
        {offset, select(is_huge, next.like(0), make_expr(WS_NEG, {base * slope}))},
        {threshold, select(is_huge, make_expr(WS_NEG, {infinity}), base + room)},
        {terms.tile, terms.tile - shift}})
    rise.push_back(add_assign(body, tile, value));
  for (const Op op : std::views::reverse(rise))
    insert_after(largest, op);
  wrap(rise, "Conditional", {{"condition", graph.boolean(true)}});
  largest.set("threshold", threshold);
  weight.set("value", make_expr(WS_EXP2, {make_expr(WS_FMA, {terms.tile, slope, offset})}))
      .set("rough", true)
      .unset("headroom");

  Ops last = rescale(loop.region());
  last.push_back(add_assign(loop.region(), top, top * terms.slope));
  for (const Op op : std::views::reverse(last))
    insert_after(loop, op);
}

} // namespace wavesmith
