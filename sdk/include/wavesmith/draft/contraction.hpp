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

/// The operand that has this axis of the output.
inline Coord operand_along(Op contraction, Coord axis) {
  return contraction.connection(is_in(axes_of(contraction.connection("a")), axis) ? "a" : "b");
}

/// The length of the aligned blocks of an axis over which an index stays the same: 1 if it may
/// change at each step, and 0 if it never does.
inline int64_t block_length(Expr index, Coord axis) {
  index = follow_edges(index);
  if (!mentions(index, axis))
    return 0;
  if (const int64_t divisor = index.opcode() == WS_DIV && index.type() == WS_I64
                                  ? index.operand(1).constant().value_or(0)
                                  : 0;
      divisor > 0) {
    Expr whole = index.operand(0);
    if (whole.opcode() == WS_MOD && whole.operand(1).constant() &&
        whole.operand(1).is_multiple_of(divisor))
      whole = whole.operand(0);
    if (const Expr start = whole - axis; !mentions(start, axis))
      return std::gcd(divisor, start.facts().multiple_of);
  }
  int64_t length = index.operands().empty() ? 1 : 0;
  for (const Expr operand : index.operands())
    length = std::gcd(length, block_length(operand, axis));
  return length;
}

/// The same for all of a load's subscripts.
inline int64_t block_length(Op load, Coord axis) {
  int64_t length = load.get("valid") || load.get("at") ? 1 : 0;
  for (const Expr entry : load.get("index").exprs())
    length = std::gcd(length, block_length(entry, axis));
  return length;
}

/// Of several summed axes, the one that scales go by, or else that most loads are contiguous in.
inline Coord depth_axis(Axes summed, const std::vector<Op>& loads) {
  std::ranges::reverse(summed);
  return std::ranges::max(summed, {}, [&](Coord axis) {
    const auto is_scale = [&](Op load) {
      return contiguous_axis(load) != axis && block_length(load, axis) > 1;
    };
    const auto runs_along = [&](Op load) {
      return contiguous_axis(load) == axis && is_subset(summed, axes_of(load.connection("tile")));
    };
    return std::tuple(std::ranges::any_of(loads, is_scale),
                      std::ranges::count_if(loads, runs_along),
                      std::ranges::count(loads, axis, contiguous_axis), axis.size().facts().max);
  });
}

inline Coord depth_axis(Op contraction) {
  const Axes axes = summed_axes(contraction);
  if (axes.empty())
    refuse("nothing is summed in {}", contraction.text());
  return axes.size() == 1
             ? axes[0]
             : depth_axis(axes, of_kind(with_descendants(step_of(contraction)), "LoadTiled"));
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

} // namespace wavesmith
