#include "chained.hpp"

#include "bounds.hpp"
#include "masks.hpp"
#include "running.hpp"

#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/variables.hpp>

namespace wavesmith {

namespace {

using Exprs = std::vector<Expr>;

class Lowering {
public:
  Lowering(Op kernel, const Chain& chain)
      : graph_(kernel.context()), kernel_(kernel), chain_(chain), axis_(chain.swept),
        tile_(axis_.get("tile").integer_or(1)),
        members_(joined(kernel.descendants("Reduce"), chain.outer)),
        over_(chain.outer.empty() ? Reduction(members_.front()).over
                                  : summed_axes(chain.outer.front())) {
    for (const Op product : chain.outer)
      operands_.emplace(product, chain.operands(product));
    common_ = conditions(members_.front());
    for (const Op member : members_)
      common_ = among(common_, conditions(member));
  }

  void run() {
    const Ops step = gather_step();
    const TileRows rows =
        add_parallel_loops(kernel_, parallel_axes(), ends_grow() ? chain_.rows : Coord()).rows;
    add_loop(step);
    const Bounds bounds(loop_, axis_, steady_conditions(), kernel_.descendants(), rows);
    skip_steps(bounds);
    find_masks(bounds, rows);
    // A tile copy takes only the bounds that the launcher knows.
    const bool is_copied = !chain_.outer.empty() && is_for_groups(chain_.outer.front());
    const Expr end = is_copied ? axis_.size() : named(loop_, "end", bounds.hull().end);
    for (const Op product : chain_.inner)
      cut_depth(product, end, rows);
    for (const Op product : chain_.outer)
      mask_streamed(product, end, rows);
    for (const Op weight : step)
      if (is_in(loop_.body().ops(), weight))
        follow(weight);
    for (const Op member : members_)
      mask(member);
    purge_unused(loop_);
    erase_unused_tiles(graph_);
  }

private:
  Coord middle_of(Op member) const {
    return member.is("Reduce") ? Coord() : operands_.at(member)[0];
  }
  Exprs conditions(Op member) const { return conditions_of(member, middle_of(member)); }

  /// Those that do not change with the loop's other axes.
  Exprs steady_conditions() const {
    Exprs steady = common_;
    std::erase_if(steady, [&](Expr condition) {
      return std::ranges::any_of(without(over_, {axis_}),
                                 [&](Coord other) { return mentions(condition, other); });
    });
    return steady;
  }

  /// Puts what the steps need before them, and all else after.
  Ops gather_step() const {
    const Ops ops = kernel_.body().ops();
    Ops step;
    Axes summed = over_;
    for (const Op product : chain_.inner) {
      step = joined(step, producers_of(product, chain_.operands(product)[0]));
      summed = joined(summed, summed_axes(product));
    }
    for (const Op product : chain_.outer)
      step = joined(step, producers_of(product, chain_.operands(product)[1]));
    for (const Op op : ops)
      if (overlap(space_of(op), summed))
        add_once(step, op);
    step = among(ops, step);
    set_order(kernel_.body(), joined(joined(without(slice_of(ops, step), step), step), ops));
    return step;
  }

  /// Neighbours in the grid share what is streamed.
  Axes parallel_axes() const {
    Axes axes = axes_of(kernel_.descendants("StoreTiled").front().connection("tile"));
    for (const Op member : members_)
      axes = joined(axes, axes_of(result_of(member)));
    return joined(without(axes, {chain_.rows}), {chain_.rows});
  }

  /// Whether later rows have more steps, and so should start first.
  bool ends_grow() const {
    const auto follows_rows = [&](Expr position) {
      return is_in(axes_in({position}), chain_.rows);
    };
    return std::ranges::any_of(common_, [&](Expr condition) {
      const std::optional<Intervals> found = Solver(axis_).solve(condition);
      return found && std::ranges::any_of(found->front().ends, follows_rows);
    });
  }

  /// The tiled axis changes slowest, so that its bounds are the loop's.
  void add_loop(const Ops& step) {
    const Axes others = without(over_, {axis_});
    std::vector<Expr> counts{ceil_div(axis_.size(), tile_)};
    block_ = graph_.add_dimension(axis_.name() + "_block", counts.front());
    Axes blocks{graph_.add_dimension(axis_.name() + "_taken", counts.front())};
    for (const Coord axis : others) {
      counts.push_back(axis.size());
      cut_axis(axis, blocks.emplace_back(graph_.add_dimension(axis.name() + "_block", axis.size())),
               step);
    }
    const Coord counter =
        graph_.add_dimension(axis_.name() + "_step", bounded_product(counts), "ForLoop");
    graph_.add_edge(others.empty() ? "PassThrough" : "Flatten", blocks, {counter});
    graph_.add_edge("PassThrough", {block_}, {blocks.front()});
    counts.front() = graph_.integer(1);
    steps_per_block_ = bounded_product(counts);
    cut_axis(axis_, block_, {});
    inner_ = coordinate_of(axis_.definition().inputs().back());
    replace_axes(step, {{axis_, inner_}});
    loop_ = wrap_in_loop(step, counter).set("keeps_masks", true).set("chained", true);
  }

  void skip_steps(const Bounds& bounds) const {
    Stretch hull = bounds.hull();
    const std::vector<Stretch>& parts = bounds.for_some();
    // An empty stretch may end before it begins, even before the other does.
    const auto end_of = [](const Stretch& part) { return maximum(part.begin, part.end); };
    const Expr first_end = minimum(end_of(parts.front()), end_of(parts.back()));
    const Expr last_begin = maximum(parts.front().begin, parts.back().begin);
    // Between two stretches lies a gap that neither has. An edge cannot read a Variable.
    if (parts.size() == 2 && of_kind(references(last_begin - first_end), "Variable").empty()) {
      const auto name = [&](const char* text, Expr value) {
        const Coord dimension = graph_.add_dimension(text, block_.size() + 1);
        graph_.add_edge("Map", {dimension}, {within(value, 0, INT32_MAX)});
        return Expr(dimension);
      };
      const Expr begin = name("gap_begin", maximum(ceil_div(first_end, tile_), hull.begin / tile_));
      const Expr length =
          name("gap_length", maximum(minimum(last_begin, hull.end) / tile_ - begin, 0));
      const Expr taken = block_.definition().inputs().front();
      block_.definition().erase();
      graph_.add_edge("Map", {block_},
                      {taken + select(less(taken, begin), length.like(0), length)});
      hull.end = hull.end - length * tile_;
    }
    if (!bounds.solved().empty()) {
      narrow_loop(loop_, hull, tile_, steps_per_block_);
      graph_.remark("the loop along {} skips the steps that have no terms", axis_.name());
    }
  }

  /// A bound for each row, from registers that are filled once.
  Expr kept_for_rows(Expr position, const TileRows& rows) const {
    const Axes axes = rows.axes_in(position);
    if (axes.empty())
      return named(loop_, "bound", follow_edges(position));
    const Coord tile = add_macro_tile(graph_, "bound", WS_I32, axes);
    insert_before(loop_, add_assign(loop_.region(), tile, convert(WS_I32, position)));
    return within(convert(WS_I64, tile), 0, INT32_MAX);
  }

  void find_masks(const Bounds& bounds, const TileRows& rows) {
    solved_ = bounds.solved();
    counts_ = graph_.boolean(false);
    for (const auto& [begin, end] : bounds.for_row())
      counts_ = counts_ | (less(axis_, kept_for_rows(end, rows)) &
                           make_expr(WS_NOT, {less(axis_, kept_for_rows(begin, rows))}));
    step_ = rows;
    step_.add(inner_, graph_.integer(tile_ - 1));
    full_ = bounds.for_all();
    is_ever_partial_ = !solved_.empty() || !axis_.size().is_multiple_of(tile_);
  }

  /// Whether some term of this step may not count, or else `is_usual` fails.
  Expr is_partial(Expr is_usual) const {
    Expr all = graph_.boolean(true);
    for (const auto& [begin, end] : full_) {
      const Expr steps = select(is_usual, end / tile_, end.like(0));
      all = all & (less(block_, named(loop_, "first_full", ceil_div(begin, tile_))) |
                   less_equal(steps.constant() ? steps : compute_before(loop_, "end_full", steps),
                              block_));
    }
    return all;
  }

  /// The operand along the rows is loaded once if one tile holds its depth.
  void cut_depth(Op product, Expr end, const TileRows& rows) const {
    const Coord depth = summed_axes(product).front();
    const auto streamed = [&] {
      return product.connection(is_in(axes_of(product.connection("a")), inner_) ? "a" : "b");
    };
    // Its results are masked anyway. This only spares the loads, and shares the other operands'
    // test.
    if (const Op load = Sources(product).writer_of(streamed()); load && load.is("LoadTiled"))
      mask_in_loads(product, streamed(), axis_, end, rows);
    const auto step = [&] {
      const Ops ops = loop_.body().ops();
      const Ops own = joined(joined(producers_of(product, product.connection("a")),
                                    producers_of(product, product.connection("b"))),
                             {product});
      return among(ops, own);
    };
    if (depth.size().constant().value_or(INT64_MAX) <= depth.get("tile").integer_or(INT32_MAX))
      return cut_axis(depth, {}, step());
    const Coord counter = cut_axes({depth}, step);
    wrap_in_loop(step(), counter).set("keeps_masks", true).set("chained", true);
  }

  void mask_streamed(Op product, Expr end, const TileRows& rows) const {
    const Coord operand = operands_.at(product)[1];
    const Op load = Sources(product).writer_of(operand);
    if (mask_in_loads(product, operand, axis_, end, rows) ||
        (load && load.is("LoadTiled") && operand.type() != WS_E8M0 &&
         detail::ends_with(load, axis_)))
      return;
    restrict_terms(product, operand, less(axis_, end));
  }

  /// Gives the terms that do not count another value, in place, just before `anchor`.
  void mask_before(Op anchor, Coord tile, const Exprs& own, Expr otherwise, Op unusual = {}) const {
    const auto apply = [&](Expr counts) {
      const Op assign = add_assign(loop_.body(), tile, select(counts, tile, otherwise));
      insert_before(anchor, assign);
      return assign;
    };
    Expr sometimes = is_ever_partial_ ? counts_ : graph_.boolean(true);
    Expr always = graph_.boolean(true);
    const Expr is_usual = unusual ? make_expr(WS_NOT, {unusual.get("condition").expr()}) : always;
    Expr is_needed = is_ever_partial_ ? is_partial(is_usual) : make_expr(WS_NOT, {is_usual});
    for (const Expr condition : without(own, solved_))
      if (const Expr is_full =
              reads_tiles(condition) ? graph_.boolean(false) : step_.must_hold(condition);
          is_full.is(0)) {
        always = always & condition;
      } else {
        sometimes = sometimes & condition;
        is_needed = is_needed | make_expr(WS_NOT, {is_full});
      }
    if (!sometimes.is(1))
      wrap(unusual ? Ops{unusual, apply(sometimes)} : Ops{apply(sometimes)}, "Conditional",
           {{"condition", is_needed}});
    if (!always.is(1))
      apply(always);
  }

  void follow(Op weight) {
    const Coord top = maximum_in(weight);
    const auto largest = std::ranges::find(members_, top, result_of);
    if (!top || largest == members_.end())
      return;
    const Op maximum = *largest;
    const Exprs own = conditions(maximum);
    std::vector<Coord> sums;
    for (const Op member : without(members_, {maximum}))
      if (is_in(slice_of(loop_.body().ops(), {member}), weight)) {
        sums.push_back(result_of(member));
        drop_mask_if_needless(member, result_of(weight), own);
      }
    const Terms terms(maximum);
    mask_before(maximum, terms.tile, own, Reduction(maximum).identity(), terms.unusual);
    maximum.unset("where");
    masked_.push_back(maximum);
    follow_maximum(maximum, terms, weight, sums);
    graph_.remark("{} sum{} rescaled as the maximum along {} rises", sums.size(),
                  sums.size() == 1 ? " is" : "s are", axis_.name());
  }

  /// The weight of a masked term is 0.
  void drop_mask_if_needless(Op member, Coord weight, const Exprs& masked) {
    if (!is_subset(conditions(member), masked))
      return;
    if (member.is("Reduce")) {
      Reduction sum(member);
      sum.where = graph_.boolean(true);
      if (!vanishes_with(member, sum.term(), {weight}))
        return;
      member.unset("where");
    } else if (!vanishes_with(member, middle_of(member), {weight})) {
      return;
    } else if (const Op masking = masking_of(loop_.body().ops(), middle_of(member))) {
      masking.set("value", masking.get("value").expr().operand(1)).unset("masks");
    }
    masked_.push_back(member);
  }

  void mask(Op member) const {
    if (is_in(masked_, member) || (!is_ever_partial_ && conditions(member).empty()))
      return;
    const Exprs own = conditions(member);
    if (member.is("Reduce")) {
      Reduction all(member);
      all.where = graph_.boolean(true);
      const Coord terms =
          add_macro_tile(graph_, "terms", all.type(), axes_of(member.connection("tile")));
      insert_before(member, add_assign(loop_.body(), terms, all.term()));
      mask_before(member, terms, own, all.identity());
      member.set("factors", std::vector{terms}).unset("where");
      return;
    }
    const Coord middle = middle_of(member);
    const Op masking = masking_of(loop_.body().ops(), middle);
    const Expr value =
        as_operand_of(member, masking ? masking.get("value").expr().operand(1) : Expr(middle));
    const Coord terms = add_macro_tile(graph_, "terms", value.type(), axes_of(middle));
    insert_before(member, add_assign(loop_.body(), terms, value));
    mask_before(member, terms, own, Expr(terms).like(0));
    rename_in(member, {{middle, terms}});
  }

  Graph graph_;
  Op kernel_;
  const Chain& chain_;
  Coord axis_;
  int64_t tile_;
  Ops members_;
  Axes over_;
  std::map<Op, std::array<Coord, 2>> operands_; ///< of the outer products, as they were
  Exprs common_;                                ///< the conditions of all members
  Op loop_;
  Coord block_;
  Coord inner_;
  Expr steps_per_block_;
  Exprs solved_;              ///< those that `counts_` stands for
  Expr counts_;               ///< for each term, and false past the axis's end
  std::vector<Stretch> full_; ///< where all rows have all their terms
  bool is_ever_partial_ = false;
  TileRows step_; ///< with the swept axis
  Ops masked_;    ///< the members that need nothing more
};

} // namespace

void lower_chain(Op kernel, const Chain& chain) { Lowering(kernel, chain).run(); }

} // namespace wavesmith
