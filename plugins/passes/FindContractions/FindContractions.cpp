// Finds the matrix products among the sums. A sum of a product is first taken apart wherever some
// of its factors can be summed by themselves, which also orders a chain of matrices.
#include "split.hpp"

#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/intervals.hpp>
#include <wavesmith/draft/route.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

using Exprs = std::vector<Expr>;

Exprs having(Exprs exprs, Coord axis) {
  std::erase_if(exprs, [&](Expr expr) { return !is_in(axes_in({expr}), axis); });
  return exprs;
}

double expected_terms(const Axes& axes) {
  constexpr double usual_size = 4096;
  return expected_count(axes, usual_size);
}

/// The cheapest sum of some factors that has fewer terms than the whole, if there is one.
std::optional<Reduction> inner_sum(const Reduction& sum) {
  const Axes all = joined(sum.kept_axes(), sum.over);
  std::optional<Reduction> best;
  for (const Coord axis : without(sum.over, axes_in({sum.where}))) {
    const Exprs factors = having(sum.factors, axis);
    const Axes over =
        without(sum.over, axes_in(joined(without(sum.factors, factors), {sum.where})));
    if (factors.empty() || is_subset(all, joined(axes_in(factors), over)) || over == sum.over)
      continue;
    if (!best || expected_terms(axes_in(factors)) < expected_terms(axes_in(best->factors)))
      best.emplace("sum", factors, Graph(axis.context()).boolean(true), over);
  }
  return best;
}

/// What goes into one side of a product.
struct Side {
  Exprs factors;
  Exprs conditions;

  /// A lone factor keeps the type that it was widened from.
  Expr product() const {
    Expr value = factors.front();
    for (const Expr factor : std::span(factors).subspan(1))
      value = value * factor;
    const bool is_widened =
        value.opcode() == WS_CONVERT &&
        (bit_size(value.operand(0).type()) < 32 || value.operand(0).type() == WS_TF32);
    return is_widened ? value.operand(0) : value;
  }
  Axes axes() const { return axes_in(joined(factors, conditions)); }
};

/// Each side needs an axis of the result that the other lacks, to serve as rows or columns.
std::optional<std::array<Side, 2>> sides_of(const Reduction& sum) {
  const Axes kept = sum.kept_axes();
  for (const Coord columns : std::views::reverse(kept)) {
    std::array<Side, 2> sides{{{having(sum.factors, columns)}}};
    sides[1].factors = without(sum.factors, sides[0].factors);
    const Axes rows = without(without(sides[1].axes(), sides[0].axes()), sum.over);
    const Axes shared = joined(sum.over, without(sides[1].axes(), rows));
    for (const Expr condition : conjuncts_of(sum.where)) {
      const Axes own = without(axes_in({condition}), shared);
      for (const size_t i : {0, 1})
        if (condition.time() > WS_LAUNCH && (own.empty() || overlap(own, rows) == (i == 1)))
          sides[i].conditions.push_back(condition);
    }
    if (sides[0].factors.empty() || rows.empty() ||
        !is_subset(axes_in(sides[1].conditions), joined(shared, rows)))
      continue;
    if (sides[0].factors.front() != sum.factors.front())
      std::swap(sides[0], sides[1]);
    return sides;
  }
  return std::nullopt;
}

/// A side that is masked, or that an earlier kernel may have to compute, goes by its type alone.
bool has_instruction(Op reduce, const Reduction& sum, const std::array<Side, 2>& sides) {
  const std::vector<MatrixInstruction> all = Target(Graph(reduce.context())).matrix_instructions();
  const auto takes = [&](const OperandLayout& operand, const Side& side) {
    const ws_type type = side.product().type();
    return operand.type() == sum.type() || operand.type() == type ||
           ValueSet::of(type).fits(operand.type());
  };
  if (std::ranges::any_of(all, [&](const MatrixInstruction& one) {
        return one.d.type() == sum.type() && takes(one.a, sides[0]) && takes(one.b, sides[1]);
      }))
    return true;
  const std::vector<Op> before = without(slice_of(reduce.region().ops(), {reduce}), {reduce});
  if (!sides[0].conditions.empty() || !sides[1].conditions.empty() ||
      std::ranges::any_of(before, is_reduction))
    return false;
  const Coord depth = depth_axis(sum.over, of_kind(before, "LoadTiled"));
  const Router router(
      {Factors(reduce, sides[0].product(), depth), Factors(reduce, sides[1].product(), depth)},
      sum.type());
  return std::ranges::any_of(
      all, [&](const MatrixInstruction& one) { return router.route(one, {1, 1}).has_value(); });
}

/// Many products, each too small to give all lanes a result, are better off side by side in lanes.
bool is_batch_of_tiny(const Reduction& sum, const std::array<Side, 2>& sides) {
  constexpr double edge = 8;
  constexpr double shallow = 32;
  constexpr double many = 1024;
  const Axes kept = sum.kept_axes();
  const Axes columns = without(kept, sides[0].axes());
  const Axes own = joined(columns, without(kept, sides[1].axes()));
  const bool fills_lanes = expected_terms(own) == edge * edge && expected_terms(columns) == edge;
  return expected_terms(own) <= edge * edge && !fills_lanes &&
         expected_terms(sum.over) <= shallow && expected_terms(without(kept, own)) >= many;
}

/// A factor `a - z` of a sum of integers, if only `a` suits their matrix instructions, and `z` is
/// the same in all terms. The other side is then summed by itself too, so `a` must have many rows.
Expr factor_with_zero_point(const Reduction& sum, const std::array<Side, 2>& sides) {
  constexpr double many_rows = 128;
  if (sum.type() != WS_I32 || !sum.where.is(1))
    return {};
  const std::vector<MatrixInstruction> all =
      Target(Graph(sum.where.context())).matrix_instructions();
  const auto suits = [&](Expr value) {
    return std::ranges::any_of(all, [&](const MatrixInstruction& one) {
      return one.d.type() == WS_I32 && holds_exactly(one.a.type(), value);
    });
  };
  const auto is_shifted = [&](Expr value) {
    return (value.opcode() == WS_SUB || value.opcode() == WS_ADD) && !suits(value) &&
           suits(value.operand(0)) && !overlap(axes_in({value.operand(1)}), sum.over);
  };
  for (const size_t i : {0, 1})
    if (const Expr own = sides[i].product(), other = sides[1 - i].product();
        is_shifted(own) && (suits(other) || is_shifted(other)) &&
        expected_terms(without(sides[i].axes(), sides[1 - i].axes())) >= many_rows)
      return own;
  return {};
}

class Finder {
public:
  explicit Finder(Op reduce)
      : graph_(reduce.context()), reduce_(reduce), result_(reduce.connection("result")),
        sum_(reduce) {}

  void run() {
    while (const std::optional<Reduction> inner = inner_sum(sum_))
      take_out(*inner);
    const std::optional<std::array<Side, 2>> sides = sides_of(sum_);
    if (const Expr shifted = sides ? factor_with_zero_point(sum_, *sides) : Expr())
      take_zero_point_out(shifted);
    else if (sides && is_batch_of_tiny(sum_, *sides))
      graph_.remark("the sum over {} stays outside the matrix unit: its matrices are tiny",
                    sum_.over.back().name());
    else if (sides && has_instruction(reduce_, sum_, *sides))
      contract(*sides);
    else if (sides)
      graph_.remark("the sum over {} stays outside the matrix unit: {} has no instruction for {} "
                    "times {}",
                    sum_.over.back().name(), Target(graph_).name(),
                    type_name((*sides)[0].product().type()),
                    type_name((*sides)[1].product().type()));
  }

private:
  Coord compute(const Reduction& reduction, const std::string& name) const {
    const Coord tile = add_macro_tile(graph_, name, reduction.type(), reduction.kept_axes());
    for (const Op op : reduction.add_to(reduce_.region(), tile))
      insert_before(reduce_, op);
    return tile;
  }

  void take_out(const Reduction& inner) {
    const Coord part = compute(inner, "part");
    Finder(reduce_.predecessors().front()).run();
    *std::ranges::find(sum_.factors, inner.factors.front()) = part;
    sum_.factors = without(sum_.factors, inner.factors);
    sum_.over = without(sum_.over, inner.over);
    // With no terms the whole sum is 0, even if another factor is not finite.
    for (const Coord axis : inner.over)
      sum_.where = sum_.where & less(0, axis.size());
    reduce_.set("factors", sum_.factors).set("where", sum_.where);
    reduce_.connection("tile").set("axes", joined(axes_of(result_), sum_.over));
    graph_.remark("the sum over {} is taken first, by itself", inner.over.back().name());
  }

  /// Integers wrap, so a bracket can be opened exactly. Among floats, that could turn an infinity
  /// into a NaN.
  void take_zero_point_out(Expr shifted) const {
    Exprs others = sum_.factors;
    others.erase(std::ranges::find(others, shifted));
    const Coord plain =
        compute({"sum", joined({shifted.operand(0)}, others), sum_.where, sum_.over}, "unshifted");
    const Op product = reduce_.predecessors().front();
    const Expr shift =
        shifted.operand(1) * compute({"sum", others, sum_.where, sum_.over}, "total");
    const Coord terms = reduce_.connection("tile");
    for (const Op op : producers_of(reduce_, result_))
      purge(op);
    replace(reduce_, {add_assign(reduce_.region(), result_,
                                 make_expr(shifted.opcode(), {Expr(plain), shift}))});
    terms.erase();
    graph_.remark("a zero point is taken out of the sum over {}", sum_.over.back().name());
    Finder(product).run();
  }

  /// What the other side's conditions mask for every result must not reach any, as a NaN would.
  Expr is_ever_used(const Side& side, const Side& other) const {
    const Expr condition = all_of(graph_, without(other.conditions, side.conditions));
    if (condition.is(1))
      return condition;
    const Axes over = without(axes_in({condition}), joined(side.axes(), sum_.over));
    if (const Expr known = solved_for_some(condition, over))
      return known;
    const Expr one = convert(WS_I32, graph_.integer(1));
    return less(0, compute({"max", {one}, condition, over}, "used"));
  }

  /// The same without a search. One axis is enough to serve as the rows, and the side may follow
  /// the others.
  Expr solved_for_some(Expr condition, const Axes& axes) const {
    Exprs needless;
    for (const Coord axis : axes)
      if (const Expr somewhere = holds_somewhere(condition, {axis})) {
        condition = somewhere;
        needless.push_back(less(0, axis.size()));
      }
    const auto is_implied = [&](Expr part) {
      return is_in(needless, part) ||
             (part.opcode() == WS_LT && std::ranges::any_of(sum_.over, [&](Coord axis) {
                return part.operand(0).type() == WS_I64 &&
                       part.operand(1) - part.operand(0) == axis.size() - axis;
              }));
    };
    Exprs parts = conjuncts_of(condition);
    std::erase_if(parts, is_implied);
    return needless.empty() ? Expr() : all_of(graph_, parts);
  }

  Coord operand(const Side& side, const Side& other) const {
    const Expr counts = all_of(graph_, side.conditions) & is_ever_used(side, other);
    Expr product = side.product();
    if (!counts.is(1) && product.type() == WS_E8M0) // which has no zero
      product = convert(WS_BF16, product);
    const Expr value = select(counts, product, product.like(0));
    // A condition that never holds leaves the value no axes.
    const Axes axes = joined(axes_in({value, product}), sum_.over);
    if (const Coord tile = coordinate_of(value); tile && axes_of(tile) == axes)
      return tile;
    const Coord tile = add_macro_tile(graph_, "operand", value.type(), axes);
    const Op assign = add_assign(reduce_.region(), tile, value);
    if (!counts.is(1))
      assign.set("masks", true);
    insert_before(reduce_, side.factors.size() > 1 ? assign.set("regroups", true) : assign);
    return tile;
  }

  void contract(const std::array<Side, 2>& sides) const {
    const Coord a = operand(sides[0], sides[1]);
    const Coord b = operand(sides[1], sides[0]);
    const Region region = reduce_.region();
    const Op contraction = region.add("TensorContraction")
                               .connect("accumulator", result_)
                               .connect("a", a)
                               .connect("b", b);
    const Coord terms = reduce_.connection("tile");
    replace(reduce_, {contraction});
    terms.erase();
    graph_.remark("the sum over {} is a matrix product", sum_.over.back().name());

    Exprs uniform = conjuncts_of(sum_.where);
    std::erase_if(uniform, [](Expr condition) { return condition.time() > WS_LAUNCH; });
    if (uniform.empty())
      return;
    const Coord all = add_macro_tile(graph_, "sum", result_.type(), axes_of(result_));
    const Expr zero = Expr(all).like(0);
    for (const Op op : producers_of(contraction, result_))
      purge(op);
    insert_before(contraction.connect("accumulator", all), add_assign(region, all, zero));
    insert_after(contraction,
                 add_assign(region, result_, select(all_of(graph_, uniform), all, zero)));
  }

  Graph graph_;
  Op reduce_;
  Coord result_;
  Reduction sum_;
};

/// Whether a sum has no rows yet, or so few that more would fill its tiles better.
bool wants_rows(const Reduction& sum) {
  constexpr double enough = 64;
  const std::optional<std::array<Side, 2>> sides = sides_of(sum);
  return !sides || std::ranges::any_of(*sides, [&](const Side& side) {
    return expected_terms(without(sum.kept_axes(), side.axes())) < enough;
  });
}

void find_contractions(Graph graph) {
  std::vector<Op> sums = graph.ops("Reduce");
  std::erase_if(sums, [](Op reduce) {
    return !reduce.parent().get("unplanned").boolean_or(false) ||
           reduce.get("by").string() != "sum";
  });
  for (const Op reduce : sums)
    if (wants_rows(Reduction(reduce)))
      split_shared_axis(reduce);
  for (const Op reduce : sums)
    if (!sides_of(Reduction(reduce)))
      add_single_row(reduce);
  for (const Op reduce : sums)
    Finder(reduce).run();
}

} // namespace

WAVESMITH_PLUGIN(.name = "FindContractions", .version = "1.0",
                 .summary = "Takes sums of products apart, and finds the matrix products in them",
                 .role = WS_PASS, .establishes = "contractions_found",
                 .apply = entry<find_contractions>)
