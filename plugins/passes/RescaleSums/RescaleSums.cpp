// Frees a sum from waiting for the maximum of its terms. If each term is `u * exp(x - c) * w`,
// where `c` and `w` are the same for all terms but depend on the maximum of `x`, then
//
//     sum(u * exp(x - c) * w) = sum(u * exp(x - max(x))) * exp(max(x) - c) * w
//
// and the new sum can use the maximum so far, since one factor corrects it when that rises.
#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/intervals.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

using Exprs = std::vector<Expr>;

/// How many powers of two a weight may exceed 1 by, at most.
constexpr int64_t most_headroom = 8;

/// A sum's term, taken apart.
struct Term {
  Exprs factors;    ///< that stay in the sum
  Exprs hoisted;    ///< that multiply its total
  Exprs divisors;   ///< of its total
  Exprs conditions; ///< under which it is not plain 0
  Expr base;        ///< what is subtracted in the exponent
  ws_opcode exponential = WS_EXP;
  int64_t headroom = most_headroom;
};

class Rescaler {
public:
  explicit Rescaler(Op largest)
      : graph_(largest.context()), region_(largest.region()), largest_(largest), maximum_(largest),
        top_(result_of(largest)), sources_(largest), stand_in_(largest.connection("tile")) {}

  /// Returns how many sums it has changed.
  int64_t run() {
    find_dependents();
    std::vector<std::pair<Op, Term>> sums;
    for (const Op reduce : of_kind(region_.ops(), "Reduce"))
      if (std::optional<Term> term = take_apart(reduce);
          term && (sums.empty() || term->exponential == sums.front().second.exponential))
        sums.emplace_back(reduce, *std::move(term));
    const auto is_product = [&](const auto& sum) {
      return result_of(sum.first).get("axes").items().size() > axes_of(top_).size();
    };
    if (sums.empty() || (!follows_product() && std::ranges::none_of(sums, is_product)))
      return 0;
    add_weight(
        sums.front().second.exponential,
        std::ranges::min(sums | std::views::values | std::views::transform(&Term::headroom)));
    for (const auto& [reduce, term] : sums)
      rewrite(reduce, term);
    if (std::ranges::all_of(sums, [&](const auto& sum) { return carries_nan(sum.second); }) &&
        has_no_other_reader())
      largest_.set("drops_nan", true);
    return std::ssize(sums);
  }

private:
  void find_dependents() {
    dependents_ = {top_};
    for (const Op op : region_.ops())
      if (overlap(registers_of(op, false), dependents_))
        dependents_ = joined(dependents_, registers_of(op, true));
  }

  bool follows_product() const {
    return std::ranges::any_of(of_kind(slice_of(region_.ops(), {largest_}), "Reduce"), [&](Op op) {
      return op != largest_ && Reduction(op).factors.size() > 1;
    });
  }

  bool depends(Expr value) const { return overlap(references(value), dependents_); }
  bool varies(Expr value) const { return overlap(axes_in({value}), maximum_.over); }

  Expr opened(Expr value) const {
    const Op assign = coordinate_of(value) ? sources_.assign_of(coordinate_of(value)) : Op();
    return assign ? opened(assign.get("value").expr()) : value;
  }

  std::optional<Term> take_apart(Op reduce) const {
    const Reduction sum(reduce);
    if (sum.by != "sum" || sum.type() != top_.type() || sum.where != maximum_.where ||
        !is_same_set(sum.over, maximum_.over))
      return std::nullopt;
    Term term;
    for (const Expr factor : sum.factors) {
      const Expr rest = varies(factor) ? separate(factor, term) : hoist(factor, term.hoisted);
      if (!rest)
        return std::nullopt;
      if (rest != rest.like(1))
        term.factors.push_back(rest);
    }
    return term.base ? std::optional(term) : std::nullopt;
  }

  Expr hoist(Expr value, Exprs& list) const {
    list.push_back(convert(top_.type(), value));
    return value.like(1);
  }

  /// What stays of a factor. Empty if it is no multiple of the weight.
  Expr separate(Expr value, Term& term) const {
    if (!depends(value))
      return value;
    if (!varies(value))
      return hoist(value, term.hoisted);
    value = opened(value);
    switch (value.opcode()) {
    case WS_EXP:
    case WS_EXP2: return separate_exponential(value, term);
    case WS_CONVERT: return separate_cast(value, term);
    case WS_DIV:
      if (!depends(value.operand(1)))
        break;
      return varies(value.operand(1)) || !hoist(value.operand(1), term.divisors)
                 ? Expr()
                 : separate(value.operand(0), term);
    case WS_SELECT:
      if (depends(value.operand(0)) || value.operand(2) != value.like(0))
        return {};
      term.conditions.push_back(value.operand(0));
      break;
    case WS_MUL:
    case WS_NEG: break;
    default: return {};
    }
    Exprs operands = value.operands();
    for (Expr& operand : operands)
      if (operand = separate(operand, term); !operand)
        return {};
    return rebuild(value, operands);
  }

  Expr separate_exponential(Expr value, Term& term) const {
    const Expr exponent = opened(value.operand(0));
    if (term.base || exponent.opcode() != WS_SUB || varies(exponent.operand(1)) ||
        opened(exponent.operand(0)) != opened(maximum_.factors.front()))
      return {};
    term.base = exponent.operand(1);
    term.exponential = value.opcode();
    return stand_in_;
  }

  /// A type with less range than the sum's must surely hold the multiple that it is given.
  Expr separate_cast(Expr value, Term& term) const {
    const ws_type type = value.type();
    const Expr inner = is_float(value.operand(0).type()) && is_float(type) && bit_size(type) >= 8 &&
                               type != WS_E8M0
                           ? separate(value.operand(0), term)
                           : Expr();
    if (!inner || largest_finite(type) >= largest_finite(inner.type()) / 2)
      return inner ? convert(type, inner) : inner;
    const Expr most = substitute(inner, {{stand_in_, Expr(stand_in_).like(1)}});
    if (most.opcode() != WS_LITERAL)
      return {};
    const double room = largest_finite(type) / std::fabs(most.node().literal.real);
    term.headroom =
        std::min(term.headroom, static_cast<int64_t>(std::clamp(std::log2(room), 0.0, 64.0)));
    return room >= 1 ? convert(type, inner) : Expr();
  }

  void add_weight(ws_opcode exponential, int64_t headroom) {
    weight_ = add_macro_tile(graph_, "weight", top_.type(), axes_of(stand_in_));
    const Expr base = make_expr(WS_MAX_NAN, {top_, lowest_like(top_)});
    const Expr value = make_expr(exponential, {maximum_.factors.front() - base});
    insert_after(largest_, add_assign(region_, weight_, value).set("headroom", headroom));
  }

  Coord compute_before(Op anchor, const std::string& name, Expr value) const {
    const Coord tile = add_macro_tile(graph_, name, value.type(), axes_in({value}));
    insert_before(anchor, add_assign(region_, tile, value));
    return tile;
  }

  Coord compute_before(Op anchor, const std::string& name, const Reduction& reduction,
                       const Axes& axes) const {
    const Coord tile = add_macro_tile(graph_, name, reduction.type(), axes);
    for (const Op op : reduction.add_to(region_, tile))
      insert_before(anchor, op);
    return tile;
  }

  Expr has_terms(Op reduce, const Term& term) {
    const Expr counts = maximum_.where & all_of(graph_, term.conditions);
    Expr& known = has_terms_[counts];
    known = known ? known : holds_somewhere(counts, maximum_.over);
    if (!known) {
      const Reduction any("max", {convert(WS_I32, graph_.integer(1))}, counts, maximum_.over);
      known = less(0, compute_before(reduce, "any", any, any.kept_axes()));
    }
    return known;
  }

  /// An empty sum is 0, whatever would have multiplied its terms.
  void rewrite(Op reduce, const Term& term) {
    const Coord result = result_of(reduce);
    Expr factor = make_expr(term.exponential, {top_ - term.base});
    for (const Expr other : term.hoisted)
      factor = factor * other;
    for (const Expr divisor : term.divisors)
      factor = factor / divisor;
    const Coord correction = compute_before(
        reduce, "correction", select(has_terms(reduce, term), factor, factor.like(0)));
    corrections_.push_back(correction);
    Exprs factors = term.factors;
    for (Expr& one : factors)
      one = substitute(one, {{stand_in_, weight_}});
    const Reduction sum("sum", factors, maximum_.where, maximum_.over);
    const Axes kept = without(axes_of(result), without(axes_of(result), sum.kept_axes()));
    const Coord total = compute_before(reduce, "weighted", sum, kept);
    for (const Op op : region_.ops())
      if (op != reduce && writes(op, result))
        purge(op);
    replace(reduce, {add_assign(region_, result, total * correction)});
  }

  bool carries_nan(const Term& term) const { return term.base == top_ && term.conditions.empty(); }

  bool has_no_other_reader() const {
    const Ops ops = region_.ops();
    return std::ranges::all_of(slice_of(ops, of_kind(ops, "StoreTiled")), [&](Op op) {
      return op == largest_ || !reads(op, top_) || result_of(op) == weight_ ||
             is_in(corrections_, result_of(op));
    });
  }

  Graph graph_;
  Region region_;
  Op largest_;
  Reduction maximum_;
  Coord top_;
  Sources sources_;
  Coord stand_in_; ///< for the weight, until it is clear that one is needed
  Coord weight_;
  std::vector<Coord> dependents_; ///< the tiles that are computed from the maximum
  std::vector<Coord> corrections_;
  std::map<Expr, Expr> has_terms_;
};

void rescale_sums(Graph graph) {
  int64_t sums = 0;
  for (const Op kernel : graph.ops("Kernel")) {
    Ops maxima = kernel.get("unplanned").boolean_or(false) ? kernel.descendants("Reduce") : Ops();
    std::erase_if(maxima, [](Op reduce) {
      return reduce.get("by").string() != "max" || !is_float(result_of(reduce).type());
    });
    for (const Op largest : maxima)
      sums += Rescaler(largest).run();
  }
  if (sums == 0)
    return graph.remark("no sum beside a matrix product waits for the maximum of its terms");
  erase_unused_tiles(graph);
  graph.remark("sums that may follow a running maximum: {}", sums);
}

} // namespace

WAVESMITH_PLUGIN(.name = "RescaleSums", .version = "1.0",
                 .summary = "Lets sums of exponentials follow a running maximum", .role = WS_PASS,
                 .excludes = "contractions_found", .apply = entry<rescale_sums>)
