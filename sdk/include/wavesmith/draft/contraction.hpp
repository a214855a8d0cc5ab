// The parts of a TensorContraction, and how they go into a matrix instruction.
#pragma once

#include <wavesmith/draft/dataflow.hpp>

#include <cmath>

namespace wavesmith {

/// The operations before `user` in its region that its value of `tile` comes from, in order.
inline std::vector<Op> producers_of(Op user, Coord tile) {
  const std::vector<Op> ops = user.region().ops();
  std::vector<Coord> needed{tile};
  std::vector<Op> found;
  for (auto op = std::make_reverse_iterator(std::ranges::find(ops, user)); op != ops.rend(); ++op) {
    if (std::ranges::none_of(needed, [&](Coord storage) { return writes(*op, storage); }))
      continue;
    found.insert(found.begin(), *op);
    for (const Effect& effect : op->effects())
      if (effect.storage.is_register())
        add_once(needed, effect.storage);
  }
  return found;
}

/// The contractions that share a loop, this one among them.
inline std::vector<Op> contractions_beside(Op contraction) {
  return of_kind(contraction.region().ops(), "TensorContraction");
}

/// Those contractions, preceded by all that fills their operands.
inline std::vector<Op> step_of(Op contraction) {
  std::vector<Op> members = contractions_beside(contraction);
  for (const Op one : contractions_beside(contraction))
    for (const char* role : {"a", "b"})
      members = joined(members, producers_of(one, one.connection(role)));
  const auto runs = runs_of(contraction.region(), [&](Op op) { return is_in(members, op); });
  if (runs.size() != 1)
    refuse("the operations that fill the operands must stand just before {}", contraction.text());
  return runs[0];
}

/// The accumulator's axes that the operand in one role has, and the other lacks.
inline Axes own_axes(Op contraction, std::string_view role) {
  return without(axes_of(contraction.connection("accumulator")),
                 axes_of(contraction.connection(role == "a" ? "b" : "a")));
}

inline std::vector<Coord> summed_axes(Op contraction) {
  std::vector<Coord> summed;
  for (const char* role : {"a", "b"})
    for (const Coord axis : axes_of(contraction.connection(role)))
      if (!is_in(axes_of(contraction.connection("accumulator")), axis))
        add_once(summed, axis);
  return summed;
}

/// The innermost output axis that only one operand has, preceded by the other operand's.
inline std::array<Coord, 2> rows_and_columns(Op contraction) {
  const std::vector<Coord> a = axes_of(contraction.connection("a"));
  const std::vector<Coord> b = axes_of(contraction.connection("b"));
  const std::vector<Coord> output = axes_of(contraction.connection("accumulator"));
  Coord columns;
  for (const Coord axis : std::views::reverse(output)) {
    if (is_in(a, axis) == is_in(b, axis))
      continue;
    if (columns && is_in(a, axis) != is_in(a, columns))
      return {axis, columns};
    columns = columns ? columns : axis;
  }
  refuse("each operand needs an axis that the accumulator has and the other operand lacks, in {}",
         contraction.text());
}

/// An operand that is the product of loaded values and of a loaded scale for each block of them.
struct BlockScaled {
  Op product;
  Coord values;
  Op load_scales;
  size_t entry; ///< of that load's index, which is `axis / block`
  Coord axis;
  int64_t block;
};

inline std::optional<BlockScaled> as_block_scaled(Op contraction, Coord operand) {
  const std::vector<Op> ops = producers_of(contraction, operand);
  if (ops.size() != 3 || of_kind(ops, "LoadTiled").size() != 2 || !ops[2].is("Assign") ||
      bit_size(operand.type()) < 32)
    return std::nullopt;
  const Expr product = ops[2].get("value").expr();
  for (const auto& [values, scales] : {std::pair{ops[0], ops[1]}, {ops[1], ops[0]}}) {
    const Expr x = convert(operand.type(), values.connection("tile"));
    const Expr scale = convert(operand.type(), scales.connection("tile"));
    if ((product != x * scale && product != scale * x) ||
        !std::ranges::is_permutation(axes_of(values.connection("tile")), axes_of(operand)))
      continue;
    const std::vector<Expr> index = scales.get("index").exprs();
    for (size_t entry = 0; entry < index.size(); ++entry) {
      if (index[entry].opcode() != WS_DIV)
        continue;
      const int64_t block = index[entry].operand(1).constant().value_or(0);
      const Expr whole = index[entry].operand(0);
      for (const Coord axis : summed_axes(contraction))
        if (block > 0 && coordinate_of(whole) && mentions(follow_edges(whole), axis))
          return BlockScaled{ops[2], values.connection("tile"), scales, entry, axis, block};
    }
  }
  return std::nullopt;
}

/// Of several summed axes, the one that scales go by, or else that most loads are contiguous in.
inline Coord depth_axis(Op contraction) {
  for (const char* role : {"a", "b"})
    if (const auto scaled = as_block_scaled(contraction, contraction.connection(role)))
      return scaled->axis;
  Axes axes = summed_axes(contraction);
  if (axes.empty())
    refuse("nothing is summed in {}", contraction.text());
  const std::vector<Op> loads = of_kind(with_descendants(step_of(contraction)), "LoadTiled");
  std::ranges::reverse(axes);
  return std::ranges::max(axes, {}, [&](Coord axis) {
    return std::pair(std::ranges::count(loads, axis, contiguous_axis), axis.size().facts().max);
  });
}

/// How many of a lane's first elements lie next to each other along one axis of an operand.
inline int64_t run_length(Graph graph, const OperandLayout& layout, size_t axis) {
  const Expr zero = graph.integer(0);
  const std::array<Expr, 2> first = layout.position(zero, zero);
  int64_t run = 1;
  for (; run < layout.elements(); ++run)
    if (const auto next = layout.position(zero, graph.integer(run));
        !(next[axis] - first[axis]).is(run) || next[1 - axis] != first[1 - axis])
      break;
  return layout.elements() % run == 0 ? run : 1;
}

/// Whether the instruction's m should lie along the output's columns, which it should if a lane's
/// neighbouring results are then neighbours in memory.
inline bool is_m_along_columns(Graph graph, const MatrixInstruction& instruction) {
  return run_length(graph, instruction.d, 0) > run_length(graph, instruction.d, 1);
}

/// How a lane's results for several instructions join into vectors along the output's columns.
struct ResultRows {
  bool m_is_columns;
  int64_t ways; ///< instructions that take turns
  double cost;  ///< of moving one element of each tensor, in bytes that have the same cost
};

/// Memory takes long runs best, and L1 wide accesses. `blocks` is the number of a wave's
/// instructions along the columns, and `bits` has the width of each tensor.
inline ResultRows result_rows(Graph graph, const MatrixInstruction& instruction, bool m_is_columns,
                              int64_t blocks, const std::vector<int>& bits) {
  constexpr double instruction_bytes = 2; // of each lane
  const Target target(graph);
  const auto overhead = static_cast<double>(target["model"]["write_run_bytes"].integer_or(0));
  const auto widest = static_cast<double>(target["global"]["max_access_bytes"].integer());
  const int64_t run = run_length(graph, instruction.d, m_is_columns ? 0 : 1);
  const int64_t edge = m_is_columns ? instruction.m : instruction.n;
  // Lanes that hold several runs of one row leave gaps for each other.
  const auto lanes =
      static_cast<double>(run > 1 ? std::min(edge / run, target.wave_size() / edge) : edge);
  ResultRows best{m_is_columns, 1, INFINITY};
  for (int64_t ways = 1; blocks % ways == 0 && ways <= (run > 1 ? 4 : 8); ways *= 2) {
    double cost = 0;
    for (const int size : bits) {
      const double own = static_cast<double>(ways * run * size) / 8;
      cost += size / 8.0 *
              (1 + overhead / (own > widest ? widest : own * lanes) +
               instruction_bytes / std::min(own, widest));
    }
    if (cost < best.cost)
      best = {m_is_columns, ways, cost};
  }
  return best;
}

/// Whether the operands may change sides.
inline bool is_symmetric(const MatrixInstruction& instruction) {
  return instruction.m == instruction.n && instruction.a.type() == instruction.b.type();
}

/// Whether the type `to` has every value of the type `from`, as far as matrix instructions care.
constexpr bool holds_exactly(ws_type to, ws_type from) {
  const bool is_byte = bit_size(from) <= 8 && from != WS_E8M0;
  return to == from || (is_byte && (to == WS_F16 || to == WS_BF16));
}

/// One operand of a contraction, with the output axis that it alone has.
struct Operand {
  Operand(Op contraction, Coord own_axis)
      : axis(own_axis),
        tile(contraction.connection(is_in(axes_of(contraction.connection("a")), axis) ? "a" : "b")),
        scaled(as_block_scaled(contraction, tile)) {}

  /// Whether the instruction can take its values and their scales as they are.
  bool goes_scaled(const MatrixInstruction& instruction, ws_type type) const {
    return scaled && instruction.scales && scaled->values.type() == type &&
           scaled->block % instruction.scales->block == 0 &&
           scaled->load_scales.connection("tile").type() == instruction.scales->a.type();
  }

  Coord axis;
  Coord tile;
  std::optional<BlockScaled> scaled;
};

/// The two operands of a contraction.
class Operands {
public:
  explicit Operands(Op contraction) : Operands(contraction, rows_and_columns(contraction)) {}

  /// Whether an instruction computes the contraction, once its operands are converted exactly or
  /// to the accumulator's type.
  bool fit(const MatrixInstruction& instruction) const {
    const auto fits = [&](const Operand& operand, ws_type type) {
      return type == sum_type_ || holds_exactly(type, operand.tile.type()) ||
             (scale_alike() && operand.goes_scaled(instruction, type));
    };
    const auto fit_as = [&](const Operand& a, const Operand& b) {
      return fits(a, instruction.a.type()) && fits(b, instruction.b.type());
    };
    const bool straight = fit_as(rows, columns);
    const bool crossed = fit_as(columns, rows);
    if (instruction.d.type() != sum_type_ || straight == crossed)
      return instruction.d.type() == sum_type_ && straight;
    return is_m_along_columns(Graph(rows.axis.context()), instruction) == crossed;
  }

  Operand rows;
  Operand columns;

private:
  Operands(Op contraction, const std::array<Coord, 2>& axes)
      : rows(contraction, axes[0]), columns(contraction, axes[1]),
        sum_type_(contraction.connection("accumulator").type()) {}

  bool scale_alike() const {
    return !rows.scaled || !columns.scaled || rows.scaled->axis == columns.scaled->axis;
  }

  ws_type sum_type_;
};

/// The form of the contraction's `instruction` that takes its operands, if the target has one.
inline std::optional<MatrixInstruction> chosen_instruction(Op contraction,
                                                           const Operands& operands) {
  for (const MatrixInstruction& form : Target(Graph(contraction.context())).matrix_instructions())
    if (form.name == contraction.get("instruction").string() && operands.fit(form))
      return form;
  return std::nullopt;
}

} // namespace wavesmith
