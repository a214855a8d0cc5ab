// The matrix instructions that a group of waves runs together, on operands in LDS.
#pragma once

#include <wavesmith/target.hpp>

namespace wavesmith {

/// Each is the share of one wave, for the fewest columns that every type allows. Only the types of
/// `b` mean anything, since that operand is never in registers.
inline std::vector<MatrixInstruction> group_instructions(Graph graph) {
  constexpr int64_t columns = 16;
  const Target target(graph);
  const Value groups = target["groups"];
  std::vector<MatrixInstruction> all;
  for (const Value form : groups["forms"].items()) {
    const int64_t rows = groups["rows"].integer() / groups["waves"].integer();
    const int64_t k = form["k"].integer();
    const int64_t lanes = target.wave_size();
    all.push_back({form["name"].string(), rows, columns, k, 1,
                   OperandLayout(groups["a"], form["a"].type(), rows * k / lanes),
                   OperandLayout(groups["a"], form["b"].type(), rows * k / lanes),
                   OperandLayout(groups["d"], form["d"].type(), rows * columns / lanes)});
  }
  return all;
}

/// The target's entry for an instruction's name. Empty if that is none of these.
inline Value group_form(Graph graph, std::string_view name) {
  for (const Value form : Target(graph)["groups"]["forms"].items())
    if (form["name"].string() == name)
      return form;
  return {};
}

/// Whether each step's sums must be added into f32, because the instruction keeps fewer bits.
inline bool needs_widening(Graph graph, std::string_view name) {
  return group_form(graph, name)["sum_bits"] &&
         !graph.root().get("assume")["narrow_sums"].boolean_or(false);
}

/// Of a TensorContraction.
inline bool is_for_groups(Op product) {
  const Value name = product.get("instruction");
  return name && group_form(Graph(product.context()), name.string());
}

inline MatrixInstruction group_instruction_of(Op op) {
  const Graph graph(op.context());
  const std::string_view name = op.get("instruction").string();
  for (const MatrixInstruction& instruction : group_instructions(graph))
    if (instruction.name == name)
      return instruction;
  refuse("{} has no instruction named {} for groups of waves", Target(graph).name(), name);
}

/// Where a buffer with a `swizzle` keeps an element: each row's number changes the order of its
/// 16-byte pieces.
inline Expr swizzled(Coord lds, Expr row, Expr column) {
  const int64_t piece = 128 / bit_size(lds.type());
  const int64_t pieces = lds.get("swizzle").integer() / 16;
  return (row * pieces + ((column / piece) ^ (row % pieces))) * piece + column % piece;
}

} // namespace wavesmith
