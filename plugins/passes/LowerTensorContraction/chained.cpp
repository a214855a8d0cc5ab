#include "chained.hpp"

#include "grouped.hpp"
#include "spread.hpp"

#include <wavesmith/draft/tiling.hpp>

#include <memory>

namespace wavesmith::lowering {

namespace {

class Lowering {
public:
  Lowering(Op kernel, const Chain& chain)
      : graph_(kernel.context()), kernel_(kernel), chain_(chain), lane_(lane_of(graph_)) {
    for (const Op product : joined(chain.inner, chain.outer))
      routes_.emplace(product, route_of(product));
    const MatrixInstruction& any = routes_.begin()->second.instruction;
    edge_ = any.m;
    results_ = any.d.elements();
    // The rows take the side of the instruction along which results and operands lie alike.
    const Line columns{graph_.context(), any.d, 1};
    row_side_ =
        !is_grouped_ && columns.at(1, 0) == Line{graph_.context(), any.b, 1}.at(1, 0) ? 1 : 0;
  }

  void run() {
    lay_out_results();
    for (const Op product : chain_.inner)
      lower_inner(product);
    for (const Op product : chain_.outer)
      lower_outer(product);
    for (const Op load : kernel_.descendants("LoadTiled"))
      if (result_of(load).is("MacroTile"))
        load.set("unstaged", true);
    distribute_tiles(kernel_.descendants(), middle_);
    share_bounds();
    store_rows_once();
    erase_unused_tiles(graph_);
  }

private:
  Route route_of(Op product) const {
    if (is_grouped_)
      return {group_instruction_of(product)};
    const Router router(product);
    for (const MatrixInstruction& form : Target(graph_).matrix_instructions())
      if (form.name == product.get("instruction").string())
        if (const std::optional<Route> route = router.route(form, {1, 1});
            route && suits_chain(*route) && !route->widens())
          return *route;
    if (const std::optional<Route> route = chosen_route(product, suits_chain))
      return *route;
    refuse("{} has no instruction {} that takes the operands of {} in a chain",
           Target(graph_).name(), product.get("instruction").string(), product.text());
  }

  /// Of the operand on one side: the coordinate that it shares with the results, and the summed
  /// one.
  std::array<Line, 2> lines_of(Op product, size_t side) const {
    const MatrixInstruction& one = routes_.at(product).instruction;
    const OperandLayout& layout = side == 0 ? one.a : one.b;
    return {Line{graph_.context(), layout, side}, Line{graph_.context(), layout, 1 - side}};
  }

  Line result_line(size_t axis) const {
    return {graph_.context(), routes_.begin()->second.instruction.d, axis};
  }

  Coord add_dim(Coord axis, const char* suffix, int64_t size) const {
    return graph_.add_dimension(stem(axis) + suffix, size, "Unroll");
  }

  /// The registers along an axis are cut into dims wherever an instruction or a vector ends.
  std::shared_ptr<Spread> spread_along(Coord axis, std::set<int64_t> cuts, int64_t wanted) const {
    const int64_t count = axis.static_size() / axis.get("waves").integer_or(1) / edge_ * results_;
    const Line line = result_line(1 - row_side_);
    // Where a lane has several rows, its reads are dealt out in the instruction's own order.
    const int64_t vector = row_digit_ ? 0 : std::gcd(wanted, count);
    Spread spread(line, edge_, vector);
    cuts.insert({1, results_, count, std::max<int64_t>(vector, 1)});
    for (int64_t bit = 1; vector == 0 && bit < results_; bit *= 2)
      cuts.insert(bit);
    for (auto cut = cuts.begin(); *cut < count; ++cut)
      spread.add_digit(row_digit_ && *cut == row_step_
                           ? row_digit_
                           : add_dim(axis, "_digit", *std::next(cut) / *cut),
                       *cut);
    return std::make_shared<Spread>(spread);
  }

  void lay_out_results() {
    const Coord rows = chain_.rows;
    const Axes waves{graph_.add_dimension(stem(rows) + "_wave", rows.get("waves").integer_or(1)),
                     graph_.add_dimension("column_wave", kernel_.get("waves").integer() /
                                                             rows.get("waves").integer_or(1))};
    graph_.add_edge("Flatten", waves, {wave_of(kernel_)});
    const int64_t each = rows.static_size() / waves[0].static_size();
    row_repeat_ = add_dim(rows, "_repeat", each / edge_);
    row_start_ = waves[0] * each + row_repeat_ * edge_;
    const Line line = result_line(row_side_);
    Expr row = row_start_ + by_bits(lane_, [&](int64_t bit) { return line.at(bit, 0); });
    for (int64_t bit = 1; bit < results_; bit *= 2)
      if (line.at(0, bit) != 0) {
        row_digit_ = add_dim(rows, "_digit", 2);
        row_step_ = bit;
        row = row + row_digit_ * line.at(0, bit);
      }

    std::set<int64_t> cuts{2};
    for (const Op product : chain_.outer)
      cuts.insert(lines_of(product, row_side_)[0].layout.elements());
    swept_ = spread_along(chain_.swept, cuts, vector_elements);
    middle_.layout = {{rows, row}, {chain_.swept, swept_->position(lane_)}};
    if (chain_.columns) {
      columns_ = spread_along(chain_.columns, {}, 2 * vector_elements);
      column_start_ = waves[1] * (chain_.columns.static_size() / waves[1].static_size());
      middle_.layout.emplace(chain_.columns, column_start_ + columns_->position(lane_));
    }
    middle_.dims = {row_repeat_};
    for (const auto& [from, to] :
         {std::pair{2 * row_step_, INT64_MAX}, {row_step_, 2 * row_step_}, {1, row_step_}})
      for (const auto& spread : {swept_, columns_})
        middle_.dims = spread ? joined(middle_.dims, spread->dims(from, to)) : middle_.dims;
  }

  Op add_multiply(Op product, Coord along_rows, Coord streamed) const {
    const Op multiply =
        product.region()
            .add("Multiply", {{"instruction", routes_.at(product).instruction.name}})
            .connect("accumulator", result_of(product))
            .connect(row_side_ == 0 ? "a" : "b", along_rows)
            .connect(row_side_ == 0 ? "b" : "a", streamed);
    replace(product, {multiply});
    distribute_tile(result_of(multiply), middle_);
    return multiply;
  }

  /// The tile that holds an operand in the instruction's type. `feed` is 0 for the rows.
  Coord in_type(Op product, Coord operand, size_t feed) {
    const Route& route = routes_.at(product);
    const ws_type type = lines_of(product, feed == 0 ? row_side_ : 1 - row_side_)[0].layout.type();
    if (operand.type() == type)
      return operand;
    const bool is_middle = feed == 0 && is_in(chain_.outer, product);
    const Coord tile = add_macro_tile(graph_, stem(operand), type, axes_of(operand));
    const Expr value = is_middle || is_grouped_ || bit_size(type) >= 32
                           ? Expr(operand)
                           : route.feeds.at(feed).values;
    insert_before(product, add_assign(product.region(), tile, convert(type, value)));
    return tile;
  }

  /// Returns the operations that fill the operand.
  static Ops lay_out(Op multiply, const char* role, const Distribution& distribution) {
    const Coord tile = multiply.connection(role);
    const Ops producers = producers_of(multiply, tile);
    distribute_tile(tile, distribution);
    distribute_tiles(with_descendants(producers), distribution);
    return producers;
  }

  /// What nothing reads since an operand has been taken from its source.
  void purge_unread(const Ops& ops) const {
    for (const Op op : std::views::reverse(ops))
      if (op.is("Assign") && !reads(kernel_, result_of(op)))
        purge(op);
  }

  /// Several instructions take turns along the depth, so that one wide read serves them all.
  int64_t turns_along(Op product, Coord depth, int64_t run) const {
    const MatrixInstruction& instruction = routes_.at(product).instruction;
    int64_t ways = 1;
    for (const Op load : of_kind(producers_of(product, chain_.operands(product)[1]), "LoadTiled"))
      if (contiguous_axis(load) == depth && !row_digit_)
        ways = std::max(ways, widest_vector(graph_, "lds", result_of(load).type()) / run);
    return std::gcd(ways, depth.static_size() / instruction.k);
  }

  /// `side` is the axis of the results that the `streamed` operand has.
  void multiply_in_groups(Op product, Coord own, Coord streamed, Coord side) const {
    const MatrixInstruction& instruction = routes_.at(product).instruction;
    const SharedTile shared(product, streamed, side, graph_.integer(0), side.static_size());
    const Coord sum = distribute_tile(result_of(product), middle_);
    const Axes slices = without(dims_of(own), operand_dims(own, instruction.a.elements()));
    // The first instruction of each step can start from nothing.
    const Ops starts = producers_of(product, sum);
    const Op start = starts.size() == 1 ? starts[0] : Op();
    const bool is_fresh =
        start && start.is("Assign") && start.get("value").expr() == Expr(sum).like(0);
    Op last;
    for (int64_t i = 0; i < element_count(slices); ++i) {
      last = add_group_multiply(product, sum, side.static_size()).connect("a", own);
      set_bindings(last.set("fresh", is_fresh && i == 0), element_at(slices, i));
      shared.feed(last, "b", graph_.integer(0), i * instruction.k);
    }
    await_batch(last);
    if (is_fresh)
      purge(start);
    purge(product);
  }

  void lower_inner(Op product) {
    const Coord depth = summed_axes(product).front();
    const MatrixInstruction& instruction = routes_.at(product).instruction;
    const auto [own, streamed] = chain_.operands(product);
    const Ops before = joined(producers_of(product, own), producers_of(product, streamed));
    const std::array lines{lines_of(product, row_side_), lines_of(product, 1 - row_side_)};
    const int64_t run = run_length(graph_, lines[1][1].layout, lines[1][1].axis);
    const int64_t ways = turns_along(product, depth, run);
    const Coord slice = add_dim(depth, "_slice", depth.static_size() / ways / instruction.k);
    const Coord turn = add_dim(depth, "_turn", ways);
    const Coord element = add_dim(depth, "_element", lines[0][0].layout.elements());
    const auto along = [&](const Line& line, const auto& weight) {
      return by_bits(lane_, [&](int64_t bit) { return weight(line.at(bit, 0)); }) +
             by_bits(element, [&](int64_t bit) { return weight(line.at(0, bit)); });
    };
    const auto depth_at = [&](const Line& line) {
      return slice * (ways * instruction.k) + turn * run +
             along(line, [&](int64_t k) { return k < run ? k : k * ways; });
    };

    const Coord rows_tile = in_type(product, own, 0);
    const Distribution of_rows{{row_repeat_, slice, turn, element},
                               {{chain_.rows, row_start_ + along(lines[0][0], std::identity())},
                                {depth, depth_at(lines[0][1])}}};
    if (is_grouped_) {
      const Ops resident = producers_of(product, rows_tile);
      const Coord kept = distribute_tile(rows_tile, of_rows);
      distribute_tiles(with_descendants(resident), of_rows);
      for (const Op op : resident)
        insert_before(product.parent(), op);
      return multiply_in_groups(product, kept, streamed, chain_.swept);
    }
    const Op multiply = add_multiply(product, rows_tile, in_type(product, streamed, 1));
    purge_unread(before);
    const Ops resident = lay_out(multiply, row_side_ == 0 ? "a" : "b", of_rows);
    const Expr swept = swept_->from_step(results_) +
                       swept_->of_operand(result_line(1 - row_side_), lines[1][0], lane_, element);
    const Ops producers = lay_out(multiply, row_side_ == 0 ? "b" : "a",
                                  {joined(swept_->dims(results_), {turn, element}),
                                   {{chain_.swept, swept}, {depth, depth_at(lines[1][1])}}});
    const Op loop = multiply.parent();
    if (!loop.parent().get("chained")) {
      for (const Op op : resident)
        insert_before(loop, op);
      wrap_in_loop(joined(producers, {multiply}), slice).set("ahead", true);
    } else {
      wrap_in_loop(loop.body().ops(), slice);
    }
  }

  void lower_outer(Op product) {
    const auto [middle, streamed] = chain_.operands(product);
    const Ops before = producers_of(product, streamed);
    const std::array lines{lines_of(product, row_side_), lines_of(product, 1 - row_side_)};
    const int64_t elements = lines[0][0].layout.elements();
    const Coord element = add_dim(chain_.swept, "_element", elements);
    const Coord middle_tile = in_type(product, middle, 0);
    if (is_grouped_)
      return multiply_in_groups(product,
                                middle_tile.is("MacroTile") ? distribute_tile(middle_tile, middle_)
                                                            : middle_tile,
                                streamed, chain_.columns);
    const Op multiply = add_multiply(product, middle_tile, in_type(product, streamed, 1));
    purge_unread(before);
    // An operand may have its second row at another bit of the element than the results do.
    Distribution as_operand = middle_;
    int64_t swapped = 0;
    for (int64_t bit = 1; bit < elements; bit *= 2)
      if (lines[0][0].at(0, bit) != 0 && bit != row_step_) {
        swapped = bit | row_step_;
        std::iter_swap(std::ranges::find(as_operand.dims, row_digit_),
                       std::ranges::find(as_operand.dims, swept_->dims(bit, 2 * bit).at(0)));
      }
    if (middle_tile.is("MacroTile"))
      distribute_tile(middle_tile, as_operand);

    const int64_t slice = std::max(elements, vector_elements);
    const Expr columns =
        column_start_ + columns_->from_step(results_) +
        columns_->of_operand(result_line(1 - row_side_), lines[1][0], lane_, element);
    const Expr swept = swept_->from_step(elements) +
                       swept_->of_operand(lines[0][1], lines[1][1], lane_, element, swapped);
    Ops ops =
        lay_out(multiply, row_side_ == 0 ? "b" : "a",
                {joined(joined(columns_->dims(results_), swept_->dims(elements, slice)), {element}),
                 {{chain_.columns, columns}, {chain_.swept, swept}}});
    for (const Op op : ops)
      insert_before(multiply, op);
    ops.push_back(multiply);
    const Axes slices = swept_->dims(slice);
    for (const Coord dim : std::views::reverse(slices))
      ops = {wrap_in_loop(ops, dim)};
  }

  void share_bounds() const {
    for (const Op assign : kernel_.descendants("Assign"))
      if (const Expr value = assign.get("value").expr();
          value.opcode() == WS_SELECT && is_in(axes_of(result_of(assign)), chain_.swept)) {
        const Coord tile = result_of(assign);
        assign.set("value", select(with_shared_bounds(laid_out(tile, value.operand(0)), tile),
                                   value.operand(1), value.operand(2)));
      }
  }

  /// Each tile of the columns has the same statistics of the rows.
  void store_rows_once() const {
    const Edge cut = chain_.columns ? find_edge(chain_.columns, "Tile") : Edge();
    for (const Op store : cut ? kernel_.descendants("StoreTiled") : Ops())
      if (!is_in(axes_of(store.connection("tile")), chain_.columns))
        add_condition(store, equal(cut.inputs().front(), 0));
  }

  static constexpr int64_t vector_elements = 8;

  Graph graph_;
  Op kernel_;
  const Chain& chain_;
  bool is_grouped_ = is_for_groups(kernel_.descendants("TensorContraction").front());
  Coord lane_;
  std::map<Op, Route> routes_;
  int64_t edge_;
  int64_t results_; ///< of one instruction, in each lane
  size_t row_side_; ///< 0 if the rows go into the instruction's a
  Coord row_repeat_;
  Expr row_start_;
  Coord row_digit_; ///< if one instruction gives a lane two rows
  int64_t row_step_ = 1;
  Expr column_start_;
  std::shared_ptr<Spread> swept_;
  std::shared_ptr<Spread> columns_;
  Distribution middle_; ///< of all results
};

} // namespace

void lower_chain(Op kernel, const Chain& chain) { Lowering(kernel, chain).run(); }

} // namespace wavesmith::lowering
