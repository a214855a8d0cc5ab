// Turns a contraction of tiles into matrix instructions on registers. The instruction's layouts
// then decide where every other tile of the kernel lies.
#include "chained.hpp"
#include "epilogue.hpp"
#include "grouped.hpp"
#include "operands.hpp"
#include "side.hpp"

#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using namespace wavesmith::lowering;

namespace {

Route route_of(Op contraction) {
  if (const std::optional<Route> chosen = chosen_route(contraction))
    return *chosen;
  refuse("{} has no instruction {} that takes the operands of {}",
         Target(Graph(contraction.context())).name(), contraction.get("instruction").string(),
         contraction.text());
}

/// What goes into the instruction as its a or its b.
struct Input {
  std::string role;
  OperandLayout layout;
  size_t k_axis; ///< of the layout
  Side side;
  bool is_streamed = false; ///< a loop takes its instructions along the side one by one

  std::vector<Coord> dims() const { return is_streamed ? std::vector<Coord>() : side.dims(); }
};

/// One of the contractions.
struct Product {
  /// Empty if neither operand has one.
  Expr sum_scale() const {
    const Coord rows = operands[0].sum_scale;
    const Coord columns = operands[1].sum_scale;
    if (!rows && !columns)
      return {};
    return rows && columns ? Expr(rows) * columns : Expr(rows ? rows : columns);
  }

  Coord sum;
  std::array<OperandTiles, 2> operands;
  Op multiply;
};

class Lowering {
public:
  Lowering(Graph graph, Op contraction)
      : graph_(graph), contraction_(contraction), kernel_(enclosing(contraction, "Kernel")),
        step_(contraction.region()), axes_(rows_and_columns(contraction)),
        route_(route_of(contraction)), instruction_(route_.instruction), lane_(lane_of(graph)) {}

  void run() {
    if (kernel_.descendants("TensorContraction") != contractions_beside(contraction_))
      refuse("the contractions of a kernel must stand side by side");
    if (axes_of(contraction_.connection("accumulator")).size() != 2 ||
        summed_axes(contraction_).size() != 1)
      refuse("a contraction's tile must have just rows, columns and one summed axis, in {}",
             contraction_.text());
    depth_ = summed_axes(contraction_).at(0);
    const std::vector<Coord> waves = split_waves();
    const bool m_is_columns = choose_sides();
    std::array inputs{make_input(axes_[0], waves[0], !m_is_columns),
                      make_input(axes_[1], waves[1], m_is_columns)};
    make_multiplies(inputs);
    cut_depth(inputs);
    const auto& [rows, columns] = inputs;
    if (block_ != 0)
      inputs[element_count(rows.side.dims()) >= element_count(columns.side.dims()) ? 0 : 1]
          .is_streamed = true;
    for (const Input& input : inputs)
      feed(input);

    Distribution results{joined(rows.side.dims(), columns.side.dims()), {}};
    const size_t along = m_is_columns ? 0 : 1;
    const std::array<Expr, 2> position = place(instruction_.d, along, "sum", results.dims);
    results.layout = {{axes_[1], columns.side.position(position[along])},
                      {axes_[0], rows.side.position(position[1 - along])}};
    for (Product& product : products_)
      product.sum = distribute_tile(product.sum, results);
    if (block_ != 0)
      add_partial_sums(inputs, results);
    wrap_in_slices();
    distribute_tiles(kernel_.descendants(), results);
    finish_row_by_row(kernel_.body(), rows.side.dims().front());
    erase_unused_tiles(graph_);
  }

private:
  std::vector<Coord> split_waves() const {
    std::vector<Coord> waves;
    waves.reserve(axes_.size());
    for (const Coord axis : axes_)
      waves.push_back(graph_.add_dimension(stem(axis) + "_wave", axis.get("waves").integer_or(1)));
    graph_.add_edge("Flatten", waves, {wave_of(kernel_)});
    return waves;
  }

  ResultRows rows_along(Coord axis, bool is_a) const {
    const int64_t blocks = axis.static_size() / axis.get("waves").integer_or(1) /
                           (is_a ? instruction_.m : instruction_.n);
    return result_rows(graph_, instruction_, is_a, blocks, result_widths(contraction_, axis));
  }

  /// Returns whether the instruction's m lies along the columns.
  bool choose_sides() const {
    const bool usual = route_.is_crossed;
    const Coord columns = axes_[1];
    // A lane must hold the elements that share a byte, and should need few scales of the rows.
    if (!is_symmetric(instruction_) || route_.feeds[0].sum_scale ||
        interleaving_for_loads(contraction_, columns, instruction_.a, instruction_.m) ||
        std::ranges::any_of(kernel_.descendants("StoreTiled"),
                            [](Op store) { return bit_size(store.connection("tile").type()) < 8; }))
      return usual;
    return rows_along(columns, !usual).cost < rows_along(columns, usual).cost ? !usual : usual;
  }

  Input make_input(Coord axis, Coord wave, bool is_a) const {
    const OperandLayout& layout = is_a ? instruction_.a : instruction_.b;
    Interleaving interleaving =
        interleaving_for_loads(contraction_, axis, layout, is_a ? instruction_.m : instruction_.n)
            .value_or(Interleaving{rows_along(axis, is_a).ways,
                                   run_length(graph_, instruction_.d, is_a ? 0 : 1)});
    const int64_t edge = is_a ? instruction_.m : instruction_.n;
    if (axis == axes_[0] && interleaving.run < edge)
      interleaving.ways = std::min(interleaving.ways, rows_at_once(contraction_, axes_[1], edge));
    return {is_a ? "a" : "b", layout, is_a ? 1U : 0U, Side(axis, wave, edge, interleaving)};
  }

  void make_multiplies(const std::array<Input, 2>& inputs) {
    const std::vector<Op> contractions = contractions_beside(contraction_);
    std::vector<Route> routes;
    for (const Op contraction : contractions) {
      const Route& route = routes.emplace_back(route_of(contraction));
      if (route.instruction.a.type() != instruction_.a.type() ||
          route.instruction.b.type() != instruction_.b.type())
        refuse("the contractions of a kernel must be of one kind, unlike {}", contraction.text());
      if (route.has_partial_sums())
        block_ = std::gcd(block_, route.block_in(depth_.static_size()));
    }
    OperandMaker maker(contraction_, blocks_);
    for (size_t i = 0; i < contractions.size(); ++i) {
      Product& product = products_.emplace_back(contractions[i].connection("accumulator"));
      for (const size_t side : {0, 1})
        product.operands[side] =
            maker.tiles_for(operand_along(contractions[i], axes_[side]), routes[i].feeds[side],
                            instruction_, inputs[side].layout.type(), product.sum.type());
    }
    std::vector<Coord> scales;
    for (size_t i = 0; i < contractions.size(); ++i) {
      Product& product = products_[i];
      product.multiply = step_.add("Multiply", {{"instruction", instruction_.name}})
                             .connect("accumulator", product.sum);
      for (const size_t side : {0, 1}) {
        const OperandTiles& tiles = product.operands[side];
        product.multiply.connect(inputs[side].role.c_str(), tiles.values);
        product.multiply.connect((inputs[side].role + "_scale").c_str(), tiles.own_scale);
        scales.push_back(tiles.sum_scale);
      }
      replace(contractions[i], {product.multiply});
    }
    purge_unread(step_, scales);
  }

  /// How many of a lane's first runs lie side by side, at one place along `axis`.
  int64_t runs_across(const OperandLayout& layout, size_t axis, int64_t run) const {
    const auto along = [&](int64_t number) {
      return layout.position(graph_.integer(0), graph_.integer(number * run))[axis];
    };
    const int64_t runs = layout.elements() / run;
    int64_t count = 1;
    while (count < runs && along(count) == along(0))
      ++count;
    return std::gcd(count, runs);
  }

  /// Adds the dims of one operand, the last being a run along `axis`, and gives their position.
  std::array<Expr, 2> place(const OperandLayout& layout, size_t axis, const std::string& name,
                            std::vector<Coord>& dims) const {
    const int64_t run = run_length(graph_, layout, axis);
    Expr element = graph_.integer(0);
    const auto add_dim = [&](const char* suffix, int64_t size) {
      if (size > 1)
        element =
            element * size + dims.emplace_back(graph_.add_dimension(name + suffix, size, "Unroll"));
    };
    // A reduction takes whole dims, so none may run along both axes.
    const int64_t runs = layout.elements() / run;
    const int64_t across = runs_across(layout, axis, run);
    add_dim("_run", runs / across);
    add_dim("_row", across);
    add_dim("_element", run);
    return layout.position(lane_, element);
  }

  /// The order of k does not matter to a sum. So several instructions take turns along it, and one
  /// wide load fills a lane's runs for all of them, or their scales.
  Interleaving interleave_depth(const std::array<Input, 2>& inputs) const {
    // A read that deals runs out to the lanes is wide without that.
    for (const ExchangingRead& read : Target(graph_).exchanging_reads())
      if (read.bits() == bit_size(instruction_.a.type()) && keeps_neighbours(graph_, read))
        return {};
    Interleaving turns;
    for (const size_t side : {0, 1}) {
      const Input& input = inputs[side];
      const OperandTiles& tiles = products_.front().operands[side];
      const int64_t run = run_length(graph_, input.layout, input.k_axis);
      turns.run = std::lcm(
          turns.run, tiles.own_scale && instruction_.scales ? instruction_.scales->block : run);
      const Coord fed = tiles.own_scale ? tiles.own_scale : tiles.values;
      for (const Op load : of_kind(producers_of(products_.front().multiply, fed), "LoadTiled"))
        if (const Coord tile = load.connection("tile"); tiles.own_scale && contiguous_axis(load))
          turns.ways = std::max<int64_t>(turns.ways, 32 / bit_size(tile.type()));
        else if (!tiles.own_scale && is_in(axes_of(tile), depth_))
          turns.ways = std::max(turns.ways, widest_vector(graph_, "lds", tile.type()) / run);
    }
    // Values that are widened take more registers than they did to load.
    constexpr int64_t spare_vectors = 16;
    const int64_t operands =
        element_count(inputs[0].side.dims()) + element_count(inputs[1].side.dims());
    const auto vectors =
        static_cast<int64_t>(std::bit_floor(std::clamp<uint64_t>(spare_vectors / operands, 1, 4)));
    // The many single elements of the vector unit make do with half a vector each.
    const int64_t most = vectors * widest_vector(graph_, "lds", instruction_.a.type()) /
                         (turns.run == 1 && operands > spare_vectors ? 2 : turns.run);
    if (!instruction_.scales)
      turns.ways = std::clamp<int64_t>(most, 1, turns.ways);
    turns.ways =
        std::gcd(turns.ways, (block_ != 0 ? block_ : depth_.static_size()) / instruction_.k);
    return turns;
  }

  /// A slice is one round of turns, or one block of partial sums.
  void cut_depth(const std::array<Input, 2>& inputs) {
    turns_ = interleave_depth(inputs);
    const int64_t round = turns_.ways * instruction_.k;
    const int64_t length = block_ != 0 ? block_ : round;
    if (length > round)
      parts_.push_back(graph_.add_dimension(stem(depth_) + "_round", length / round, "Unroll"));
    parts_.push_back(graph_.add_dimension(stem(depth_) + "_part", turns_.ways, "Unroll"));
    const int64_t stretch = stretch_of(length);
    slice_ = graph_.add_dimension(stem(depth_) + "_slice", stretch / length, "ForLoop");
    slice_start_ = slice_ * length;
    if (stretch < depth_.static_size()) {
      stretch_ = graph_.add_dimension(stem(depth_) + "_stretch", depth_.static_size() / stretch,
                                      "ForLoop");
      slice_start_ = slice_start_ + stretch_ * stretch;
    }
    round_start_ = length > round ? slice_start_ + parts_.front() * round : slice_start_;
  }

  /// The depth for which several slices share their scales, or else the whole depth.
  int64_t stretch_of(int64_t slice) const {
    const int64_t shortest = blocks_.shortest_along(depth_);
    return shortest > slice && shortest % slice == 0 ? shortest : depth_.static_size();
  }

  /// Lays out a tile, and all that it is computed from, as one of the instruction's operands.
  void lay_out(Op multiply, Coord tile, const Input& input, const OperandLayout& layout,
               int64_t block) {
    Distribution& distribution = by_role_[{input.role, block}];
    if (distribution.dims.empty()) {
      const auto [ways, run] = turns_;
      distribution.dims = joined(input.dims(), parts_);
      const auto position = place(layout, input.k_axis, stem(tile), distribution.dims);
      const Expr k = position[input.k_axis] * block;
      distribution.layout = {
          {input.side.axis(), input.side.position(position[1 - input.k_axis])},
          {depth_, round_start_ + (k / run * ways + parts_.back()) * run + k % run}};
      distribution = blocks_.with_blocks(distribution);
    }
    const std::vector<Op> producers = with_descendants(producers_of(multiply, tile));
    // The dims of one operand must come last, so only single elements can take any order.
    if (layout.elements() > 1 && tile.is("MacroTile"))
      distribute_tile(tile, distribution);
    distribute_tiles(producers, distribution);
  }

  void feed(const Input& input) {
    for (const Product& product : products_) {
      const Op multiply = product.multiply;
      if (const Coord scale = multiply.connection((input.role + "_scale").c_str());
          scale && instruction_.scales)
        lay_out(multiply, scale, input,
                input.role == "a" ? instruction_.scales->a : instruction_.scales->b,
                instruction_.scales->block);
      lay_out(multiply, multiply.connection(input.role.c_str()), input, input.layout, 1);
    }
  }

  /// Each instruction's results are scaled as soon as they are whole, so they take few registers.
  void add_partial_sums(const std::array<Input, 2>& inputs, Distribution results) {
    const Input& streamed = inputs[inputs[0].is_streamed ? 0 : 1];
    const Input& resident = inputs[inputs[0].is_streamed ? 1 : 0];
    results.layout.emplace(depth_, slice_start_);
    results = blocks_.with_blocks(results);
    std::vector<Op> inner;
    std::vector<Op> outer;
    for (const Product& product : products_) {
      const Coord partial = graph_.add_coordinate(
          "WaveTile", "partial_sum",
          {{"type", type_name(instruction_.d.type())},
           {"dims",
            without(dims_of(product.sum), joined(streamed.side.dims(), resident.side.dims()))},
           {"axes", product.sum.get("axes")},
           {"layout", product.sum.get("layout")},
           {"sized_by", product.sum.get("sized_by")}});
      const Op clear = add_assign(step_, partial, Expr(partial).like(0));
      const Op add =
          add_assign(step_, product.sum, with_partial(product.sum, partial, product.sum_scale()));
      insert_before(product.multiply.connect("accumulator", partial), clear);
      insert_after(product.multiply, add);
      inner.insert(inner.end(), {clear, product.multiply, add});
      for (const std::string& role : {streamed.role, streamed.role + "_scale"})
        if (const Coord tile = product.multiply.connection(role.c_str()))
          outer = joined(outer, producers_of(product.multiply, tile));
    }
    distribute_tiles(with_descendants(step_.ops()), results);
    const std::vector<Op> ops = step_.ops();
    outer = among(ops, outer);
    set_order(step_, joined(joined(without(ops, joined(outer, inner)), outer), inner));
    wrap_in_loops(joined(outer, {wrap_in_loops(inner, resident.side.dims())}),
                  streamed.side.dims());
  }

  /// A scale that lasts for several slices is loaded once.
  void wrap_in_slices() const {
    std::vector<Op> lasting = of_kind(step_.ops(), "LoadTiled");
    std::erase_if(lasting, [&](Op load) {
      const auto moves = [&](Expr place) { return mentions(place, slice_); };
      return slice_.size().is(1) ||
             std::ranges::any_of(load.connection("tile").get("layout").exprs(), moves);
    });
    const std::vector<Op> others = without(step_.ops(), lasting);
    if (!lasting.empty())
      set_order(step_, joined(lasting, others));
    wrap_in_loop(others, slice_).set("unroll", slice_.size());
    if (stretch_)
      wrap_in_loop(step_.ops(), stretch_).set("unroll", stretch_.size());
  }

  static Op wrap_in_loops(std::vector<Op> ops, const std::vector<Coord>& dims) {
    for (const Coord dim : std::views::reverse(dims))
      ops = {wrap_in_loop(ops, dim)};
    return ops.front();
  }

  Graph graph_;
  Op contraction_;
  Op kernel_;
  Region step_;
  std::array<Coord, 2> axes_; ///< the rows and the columns
  Route route_;
  MatrixInstruction instruction_;
  Coord lane_;
  Coord depth_;
  Blocks blocks_;
  std::vector<Product> products_;
  int64_t block_ = 0;        ///< the terms of each partial sum, if there are any
  Interleaving turns_;       ///< along the depth
  std::vector<Coord> parts_; ///< which of a slice's instructions; the last says whose turn it is
  Coord slice_;
  Coord stretch_; ///< of slices, if a step has several
  Expr slice_start_;
  Expr round_start_;
  std::map<std::pair<std::string, int64_t>, Distribution> by_role_;
};

void lower_contractions(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    if (const std::optional<Chain> chain = Chain::of(kernel))
      lower_chain(kernel, *chain);
    else if (const std::vector<Op> all = kernel.descendants("TensorContraction"); !all.empty())
      is_for_groups(all.front()) ? lower_for_groups(kernel) : Lowering(graph, all.front()).run();
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerTensorContraction", .version = "1.0",
                 .summary = "Turns contractions into matrix instructions on registers",
                 .role = WS_PASS, .needs = "tiled", .establishes = "contractions_lowered",
                 .apply = entry<lower_contractions>)
