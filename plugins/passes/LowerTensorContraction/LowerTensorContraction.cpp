// Turns a contraction of tiles into matrix instructions on registers. The instruction's layouts
// then decide where every other tile of the kernel lies.
#include <wavesmith/distribute.hpp>
#include <wavesmith/plugin.hpp>

#include <functional>

using namespace wavesmith;

namespace {

/// How many of a lane's first elements lie next to each other along one axis of an operand.
int64_t run_length(Graph graph, const OperandLayout& layout, size_t axis) {
  const auto position = [&](int64_t element) {
    return layout.position(graph.integer(0), graph.integer(element));
  };
  int64_t run = 1;
  while (run < layout.elements() && (position(run)[axis] - position(0)[axis]).is(run) &&
         position(run)[1 - axis] == position(0)[1 - axis])
    ++run;
  return layout.elements() % run == 0 ? run : 1;
}

/// One side of the output tile: the instruction's m or its n.
struct Side {
  Coord axis;
  Coord operand;
  Coord repeat; ///< which of a wave's instructions along this side
  Expr origin;  ///< where that instruction starts along the axis
};

class Lowering {
public:
  Lowering(Graph graph, Op contraction)
      : graph_(graph), contraction_(contraction), kernel_(enclosing(contraction, "Kernel")),
        instruction_(Target(graph).instruction_of(contraction)), lane_(lane_of(graph)) {}

  void run() {
    if (kernel_.descendants("TensorContraction").size() > 1)
      refuse("a kernel can hold only one TensorContraction");
    const std::vector<Coord> axes = axes_of(contraction_.connection("accumulator"));
    if (axes.size() != 2)
      refuse("a contraction's tile must have rows and columns, in {}", contraction_.text());
    const std::vector<Coord> waves = split_waves(axes);
    // A lane's neighbouring results should be neighbours in memory, so that stores can be wide.
    const bool m_is_columns =
        run_length(graph_, instruction_.d, 0) > run_length(graph_, instruction_.d, 1);
    const Side rows = make_side(axes[0], waves[0], m_is_columns ? instruction_.n : instruction_.m);
    const Side columns =
        make_side(axes[1], waves[1], m_is_columns ? instruction_.m : instruction_.n);
    const Side& m = m_is_columns ? columns : rows;
    const Side& n = m_is_columns ? rows : columns;
    if (m.operand.type() != instruction_.a.type())
      refuse("{} needs its {} operand along the output's other index", instruction_.name,
             type_name(instruction_.a.type()));

    multiply(m, n);
    Distribution results{{rows.repeat, columns.repeat}, {}};
    const auto [in_m, in_n] = place(instruction_.d, m_is_columns ? 0 : 1, "sum", results.dims);
    results.layout = {{m.axis, m.origin + in_m}, {n.axis, n.origin + in_n}};
    distribute_tiles(kernel_, results);
    finish_row_by_row(kernel_.body(), rows.repeat);
  }

private:
  std::vector<Coord> split_waves(const std::vector<Coord>& axes) const {
    std::vector<Coord> waves;
    waves.reserve(axes.size());
    for (const Coord axis : axes)
      waves.push_back(graph_.add_dimension(stem(axis) + "_wave", axis.get("waves").integer_or(1)));
    graph_.add_edge("Flatten", waves, {wave_of(kernel_)});
    return waves;
  }

  static std::string stem(Coord coordinate) {
    return coordinate.name().substr(0, coordinate.name().rfind('_'));
  }

  Side make_side(Coord axis, Coord wave, int64_t edge) const {
    const Coord a = contraction_.connection("a");
    const int64_t per_wave = axis.static_size() / wave.static_size();
    const Coord repeat = graph_.add_dimension(stem(axis) + "_repeat", per_wave / edge, "Unroll");
    return {axis, is_in(axes_of(a), axis) ? a : contraction_.connection("b"), repeat,
            wave * per_wave + repeat * edge};
  }

  /// Adds the dims of one operand, the last being a run along `axis`, and gives their position.
  std::array<Expr, 2> place(const OperandLayout& layout, size_t axis, const std::string& name,
                            std::vector<Coord>& dims) const {
    const int64_t run = run_length(graph_, layout, axis);
    Expr element = graph_.integer(0);
    for (const auto& [suffix, size] :
         {std::pair{"_run", layout.elements() / run}, {"_element", run}})
      if (size > 1) {
        dims.push_back(graph_.add_dimension(name + suffix, size, "Unroll"));
        element = element * size + dims.back();
      }
    return layout.position(lane_, element);
  }

  void multiply(const Side& m, const Side& n) {
    std::vector<Coord> summed = axes_of(m.operand);
    std::erase(summed, m.axis);
    if (summed.size() != 1)
      refuse("a contraction's tile must be summed over one axis, in {}", contraction_.text());
    const Coord depth = summed[0];

    // The order of k does not matter to a sum. So a lane takes the runs of several instructions
    // from one stretch of k, which a single wide load can fill.
    const int64_t run =
        std::min(run_length(graph_, instruction_.a, 1), run_length(graph_, instruction_.b, 0));
    const int64_t widest = Target(graph_)["lds"]["max_access_bytes"].integer() * 8;
    int64_t packed = std::max<int64_t>(widest / (run * bit_size(instruction_.a.type())), 1);
    while (depth.static_size() % (packed * instruction_.k) != 0)
      --packed;
    const Coord part = graph_.add_dimension(stem(depth) + "_part", packed, "Unroll");
    const Coord slice = graph_.add_dimension(
        stem(depth) + "_slice", depth.static_size() / (packed * instruction_.k), "ForLoop");

    const auto operand = [&](const Side& side, const OperandLayout& layout, size_t k_axis) {
      Distribution distribution{{side.repeat, part}, {}};
      const auto position = place(layout, k_axis, stem(side.operand), distribution.dims);
      const Expr k = position[k_axis];
      distribution.layout = {
          {side.axis, side.origin + position[1 - k_axis]},
          {depth, slice * (packed * instruction_.k) + (k / run * packed + part) * run + k % run}};
      return distribute_tile(side.operand, distribution);
    };
    const Region step = contraction_.region();
    const Op multiply = step.add("Multiply", {{"instruction", instruction_.name}})
                            .connect("accumulator", contraction_.connection("accumulator"));
    replace(contraction_, {multiply});
    multiply.connect("a", operand(m, instruction_.a, 1))
        .connect("b", operand(n, instruction_.b, 0));
    wrap_in_loop(step.ops(), slice).set("unroll", slice.size());
  }

  /// Element-wise work goes one row of instructions at a time, so that it needs few registers.
  static void finish_row_by_row(const Region& region, Coord row) {
    for (const Op op : region.ops()) {
      if (op.is("Conditional"))
        finish_row_by_row(op.body(WS_ELSE), row);
      if (op.is("Conditional") || op.get("parallel").boolean_or(false))
        finish_row_by_row(op.body(), row);
    }
    const auto has_rows = [&](Op op) {
      return is_in(dims_of(op.connection(op.is("Assign") ? "result" : "tile")), row);
    };
    for (std::vector<Op> ops :
         runs_of(region, [](Op op) { return op.is("Assign") || is_global_access(op); })) {
      if (std::ranges::none_of(ops, is_global_access))
        continue;
      // What is the same for all rows depends on none of them, and is done once beforehand.
      const auto by_row = std::ranges::find_if(ops, has_rows);
      for (const Op op : std::vector(by_row, ops.end()))
        if (!has_rows(op))
          insert_before(*by_row, op);
      std::erase_if(ops, std::not_fn(has_rows));
      if (!ops.empty())
        wrap_in_loop(ops, row);
    }
  }

  Graph graph_;
  Op contraction_;
  Op kernel_;
  MatrixInstruction instruction_;
  Coord lane_;
};

void lower_contractions(Graph graph) {
  for (const Op contraction : graph.ops("TensorContraction"))
    Lowering(graph, contraction).run();
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerTensorContraction", .version = "1.0",
                 .summary = "Turns contractions into matrix instructions on registers",
                 .role = WS_PASS, .needs = "tiled", .establishes = "contractions_lowered",
                 .apply = entry<lower_contractions>)
