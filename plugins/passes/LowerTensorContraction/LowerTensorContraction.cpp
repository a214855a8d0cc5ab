// Turns a contraction of tiles into matrix instructions on registers. The instruction's layouts
// then decide where every other tile of the kernel lies.
#include "epilogue.hpp"
#include "side.hpp"

#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using namespace wavesmith::lowering;

namespace {

MatrixInstruction find_instruction(Graph graph, Op contraction, const Operands& operands) {
  if (const std::optional<MatrixInstruction> chosen = chosen_instruction(contraction, operands))
    return *chosen;
  refuse("{} has no instruction {} that takes the operands of {}", Target(graph).name(),
         contraction.get("instruction").string(), contraction.text());
}

struct Scaling {
  BlockScaled source;
  int64_t block; ///< the instruction's
  OperandLayout layout;
};

/// What goes into the instruction as its a or its b.
struct Input {
  std::string role;
  Operand operand;
  OperandLayout layout;
  size_t k_axis; ///< of the layout
  Side side;
  std::optional<Scaling> scaling; ///< if the instruction takes the operand's scales
};

class Lowering {
public:
  Lowering(Graph graph, Op contraction)
      : graph_(graph), contraction_(contraction), kernel_(enclosing(contraction, "Kernel")),
        operands_(contraction), instruction_(find_instruction(graph, contraction, operands_)),
        lane_(lane_of(graph)) {}

  void run() {
    const std::vector<Op> contractions = contractions_beside(contraction_);
    if (kernel_.descendants("TensorContraction") != contractions)
      refuse("the contractions of a kernel must stand side by side");
    const Coord accumulator = contraction_.connection("accumulator");
    if (axes_of(accumulator).size() != 2 || summed_axes(contraction_).size() != 1)
      refuse("a contraction's tile must have just rows, columns and one summed axis, in {}",
             contraction_.text());
    const std::vector<Coord> waves = split_waves();
    const bool m_is_columns = choose_sides();
    const Input rows = make_input(operands_.rows, waves[0], !m_is_columns);
    const Input columns = make_input(operands_.columns, waves[1], m_is_columns);
    const std::vector<Op> multiplies = multiply(contractions, rows, columns);

    Distribution results{rows.side.dims(), {}};
    results.dims.insert(results.dims.end(), columns.side.dims().begin(), columns.side.dims().end());
    const size_t along = m_is_columns ? 0 : 1;
    const std::array<Expr, 2> position = place(instruction_.d, along, "sum", results.dims);
    results.layout = {{columns.side.axis(), columns.side.position(position[along])},
                      {rows.side.axis(), rows.side.position(position[1 - along])}};
    for (const Op multiply : multiplies)
      distribute_tile(multiply.connection("accumulator"), results);
    distribute_tiles(kernel_.descendants(), results);
    finish_row_by_row(kernel_.body(), rows.side.dims().front());
  }

private:
  std::vector<Coord> split_waves() const {
    std::vector<Coord> waves;
    for (const Coord axis : {operands_.rows.axis, operands_.columns.axis})
      waves.push_back(graph_.add_dimension(stem(axis) + "_wave", axis.get("waves").integer_or(1)));
    graph_.add_edge("Flatten", waves, {wave_of(kernel_)});
    return waves;
  }

  ResultRows rows_along(const Operand& operand, bool is_a) const {
    const int64_t blocks = operand.axis.static_size() / operand.axis.get("waves").integer_or(1) /
                           (is_a ? instruction_.m : instruction_.n);
    return result_rows(graph_, instruction_, is_a, blocks,
                       result_widths(contraction_, operand.axis));
  }

  /// Returns whether the instruction's m lies along the columns.
  bool choose_sides() const {
    const bool usual = is_m_along_columns(graph_, instruction_);
    const Operand& columns = operands_.columns;
    if (!is_symmetric(instruction_) ||
        interleaving_for_loads(contraction_, columns, instruction_.a))
      return usual;
    return rows_along(columns, !usual).cost < rows_along(columns, usual).cost ? !usual : usual;
  }

  Input make_input(const Operand& operand, Coord wave, bool is_a) const {
    const OperandLayout& layout = is_a ? instruction_.a : instruction_.b;
    Interleaving interleaving =
        interleaving_for_loads(contraction_, operand, layout)
            .value_or(Interleaving{rows_along(operand, is_a).ways,
                                   run_length(graph_, instruction_.d, is_a ? 0 : 1)});
    const int64_t edge = is_a ? instruction_.m : instruction_.n;
    if (operand.axis == operands_.rows.axis)
      interleaving.ways =
          std::min(interleaving.ways, rows_at_once(contraction_, operands_.columns.axis, edge));
    Input input{is_a ? "a" : "b", operand, layout, is_a ? 1U : 0U,
                Side(operand.axis, wave, edge, interleaving)};
    if (const auto& scales = instruction_.scales;
        scales && operand.scaled && operand.goes_scaled(instruction_, layout.type()))
      input.scaling = {*operand.scaled, scales->block, is_a ? scales->a : scales->b};
    return input;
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
  Interleaving interleave_depth(const std::array<const Input*, 2>& inputs) const {
    Interleaving turns;
    // A read that deals runs out to the lanes is wide without that.
    for (const ExchangingRead& read : Target(graph_).exchanging_reads())
      if (read.bits() == bit_size(instruction_.a.type()) && keeps_neighbours(graph_, read))
        return turns;
    for (const Input* input : inputs) {
      const int64_t run = run_length(graph_, input->layout, input->k_axis);
      const std::optional<Scaling>& scaling = input->scaling;
      turns.run = std::lcm(turns.run, scaling ? scaling->block : run);
      if (scaling)
        turns.ways = std::max<int64_t>(turns.ways, 32 / bit_size(scaling->layout.type()));
      else
        for (const Op op : of_kind(producers_of(contraction_, input->operand.tile), "LoadTiled"))
          turns.ways = std::max(turns.ways,
                                widest_vector(graph_, "lds", op.connection("tile").type()) / run);
    }
    // Values that are widened take more registers than they did to load.
    const int64_t most = 2 * widest_vector(graph_, "lds", instruction_.a.type()) / turns.run;
    if (!instruction_.scales)
      turns.ways = std::clamp<int64_t>(most, 1, turns.ways);
    turns.ways = std::gcd(turns.ways, depth_.static_size() / instruction_.k);
    return turns;
  }

  /// Where a position within one instruction lies along the tile's depth.
  Expr depth_position(Expr k) const {
    const auto [ways, run] = turns_;
    return slice_ * (ways * instruction_.k) + (k / run * ways + part_) * run + k % run;
  }

  /// The same input of another contraction, which must be laid out alike.
  Input input_of(Op contraction, Input input) const {
    input.operand = Operand(contraction, input.operand.axis);
    if (input.scaling && !input.operand.goes_scaled(instruction_, input.layout.type()))
      refuse("the contractions of a kernel must be scaled alike, unlike {}", contraction.text());
    if (input.scaling && input.operand.scaled)
      input.scaling->source = *input.operand.scaled;
    return input;
  }

  std::vector<Op> multiply(const std::vector<Op>& contractions, const Input& rows,
                           const Input& columns) {
    depth_ = summed_axes(contraction_).at(0);
    turns_ = interleave_depth({&rows, &columns});
    part_ = graph_.add_dimension(stem(depth_) + "_part", turns_.ways, "Unroll");
    slice_ = graph_.add_dimension(stem(depth_) + "_slice",
                                  depth_.static_size() / (turns_.ways * instruction_.k), "ForLoop");
    const Region step = contraction_.region();
    std::vector<std::array<Input, 2>> inputs;
    std::vector<Op> multiplies;
    inputs.reserve(contractions.size());
    for (const Op contraction : contractions)
      inputs.push_back({input_of(contraction, rows), input_of(contraction, columns)});
    for (const Op contraction : contractions) {
      multiplies.push_back(step.add("Multiply", {{"instruction", instruction_.name}})
                               .connect("accumulator", contraction.connection("accumulator")));
      replace(contraction, {multiplies.back()});
    }
    for (const size_t side : {0, 1})
      feed_all(multiplies, inputs, side);
    wrap_in_loop(step.ops(), slice_).set("unroll", slice_.size());
    return multiplies;
  }

  /// Products that have an operand in common share its registers.
  void feed_all(const std::vector<Op>& multiplies, const std::vector<std::array<Input, 2>>& inputs,
                size_t side) {
    std::map<Coord, Op> fed;
    for (size_t i = 0; i < multiplies.size(); ++i) {
      const Input& input = inputs[i].at(side);
      const auto [known, is_new] = fed.emplace(input.operand.tile, multiplies[i]);
      if (is_new)
        feed(multiplies[i], input);
      for (const std::string& role : {input.role, input.role + "_scale"})
        multiplies[i].connect(role.c_str(), known->second.connection(role.c_str()));
    }
  }

  /// Lays out an operand, and all that it is computed from, as the instruction needs it.
  void feed(Op multiply, const Input& input) {
    Coord tile = input.operand.tile;
    if (const std::optional<Scaling>& scaling = input.scaling) {
      purge(scaling->source.product);
      tile.erase();
      tile = scaling->source.values;
      multiply.connect((input.role + "_scale").c_str(), lay_out_scales(input, *scaling));
    } else if (tile.type() != input.layout.type()) {
      tile = convert_before(multiply, tile, input.layout.type());
    }
    multiply.connect(input.role.c_str(), tile);

    Distribution& distribution = by_role_[input.role];
    if (distribution.dims.empty()) {
      distribution.dims = joined(input.side.dims(), {part_});
      const auto position = place(input.layout, input.k_axis, stem(tile), distribution.dims);
      distribution.layout = {{input.side.axis(), input.side.position(position[1 - input.k_axis])},
                             {depth_, depth_position(position[input.k_axis])}};
    }
    const std::vector<Op> producers = with_descendants(producers_of(multiply, tile));
    // The dims of one operand must come last, so only single elements can take any order.
    if (input.layout.elements() > 1 && tile.is("MacroTile"))
      distribute_tile(tile, distribution);
    distribute_tiles(producers, distribution);
  }

  Coord convert_before(Op multiply, Coord tile, ws_type type) const {
    const Coord wider =
        graph_.add_coordinate("MacroTile", fmt::format("{}_{}_tile", stem(tile), type_name(type)),
                              {{"type", type_name(type)}, {"axes", tile.get("axes")}});
    insert_before(
        multiply,
        multiply.region().add("Assign", {{"value", convert(type, tile)}}).connect("result", wider));
    return wider;
  }

  /// The tile had a scale for each k. It keeps one for each of the instruction's blocks.
  Coord lay_out_scales(const Input& input, const Scaling& scaling) const {
    const auto& [scaled, length, layout] = scaling;
    const Coord tile = scaled.load_scales.connection("tile");
    const Coord block = graph_.add_dimension(stem(tile) + "_block", depth_.static_size() / length);
    std::vector<Expr> index = scaled.load_scales.get("index").exprs();
    index[scaled.entry] = substitute(follow_edges(index[scaled.entry]), {{depth_, block * length}});
    scaled.load_scales.set("index", index);
    std::vector<Coord> axes = axes_of(tile);
    std::ranges::replace(axes, depth_, block);
    tile.set("axes", axes);

    Distribution distribution{input.side.dims(), {}};
    distribution.dims.push_back(part_);
    const auto position = place(layout, input.k_axis, stem(tile), distribution.dims);
    distribution.layout = {{input.side.axis(), input.side.position(position[1 - input.k_axis])},
                           {block, depth_position(position[input.k_axis] * length) / length}};
    return distribute_tile(tile, distribution);
  }

  Graph graph_;
  Op contraction_;
  Op kernel_;
  Operands operands_;
  MatrixInstruction instruction_;
  Coord lane_;
  Coord depth_;
  Interleaving turns_; ///< along the depth
  Coord part_;         ///< whose turn it is
  Coord slice_;        ///< which round of turns
  std::map<std::string, Distribution> by_role_;
};

void lower_contractions(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    if (const std::vector<Op> all = kernel.descendants("TensorContraction"); !all.empty())
      Lowering(graph, all.front()).run();
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerTensorContraction", .version = "1.0",
                 .summary = "Turns contractions into matrix instructions on registers",
                 .role = WS_PASS, .needs = "tiled", .establishes = "contractions_lowered",
                 .apply = entry<lower_contractions>)
