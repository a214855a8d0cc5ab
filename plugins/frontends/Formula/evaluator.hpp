// Turns statements into the operations of one kernel, just as they are written.
#pragma once

#include "blocks.hpp"
#include "summand.hpp"
#include "tensors.hpp"
#include "tiles.hpp"

namespace wavesmith::frontend {

/// What the indices stand for at one place of a statement.
struct Scope {
  const formula::Statement* statement;
  /// An index that goes block by block stands for the start of its block.
  std::map<std::string, Expr> indices;
  /// Those starts. Unlike `indices`, they stay as they are within a reduction.
  std::map<std::string, Expr> blocks;
  /// The axis of the last index, if its blocks are spread.
  Coord spread;
};

class Evaluator {
public:
  explicit Evaluator(Tensors& tensors)
      : graph_(tensors.graph()), formula_(tensors.formula()), tensors_(tensors), tiles_(graph_) {}

  void store(const formula::Statement& statement, Coord tensor);
  void finish() { tiles_.finish(); }

private:
  using Node = formula::Node;

  /// `axes` gets those that the statement runs over.
  Scope scope_of(const formula::Statement& statement, Axes& axes);
  int64_t block_read_by(const formula::Statement& statement, const std::string& index);
  /// Whether the statement's last index goes by blocks, but its axis by elements.
  bool is_spread(const formula::Statement& statement) const;
  /// The axis of such a statement that a last subscript stands for, if any.
  Coord spread_axis(const formula::Statement& statement, Expr subscript) const;
  /// A position along a new axis, which is added to `taken`.
  Expr position(const std::string& name, Expr size, Axes& taken);

  Expr value(const Node& node, const Scope& scope);
  Expr operand(const Node& node, size_t number, const Scope& scope);
  Expr element(const Node& access, const std::vector<Expr>& index);
  /// A scalar or an element of an input in its own type, or a statement's value before rounding.
  Expr read(const Node& access, const std::vector<Expr>& index);
  Expr read_result(const formula::Statement& statement, const Node& access,
                   const std::vector<Expr>& index);
  Expr result(const formula::Statement& statement, const std::vector<Expr>& index);
  bool holds_reduction(const formula::Statement& statement);
  bool is_shared(const formula::Statement& statement) const;
  Coord place_in_workspace(const formula::Statement& statement);

  /// `whole`, or 0 if a scalar among the node's factors is.
  Expr with_zero_rule(const Node& node, Expr whole);
  /// As written, with no regard to the zero rule.
  Expr product(const Node& node, const Scope& scope);

  // subscripts.cpp
  /// Only a store can take its subscripts from tiles.
  std::vector<Expr> subscripts(const Node& access, const Scope& scope, bool may_read_tiles = false);
  /// A node's value, with elements of integer tensors as lookups.
  Expr index_value(const Node& node, const Scope& scope, bool may_read_tiles);
  Expr from_earlier_kernel(const Node& node, const Scope& scope);

  // reductions.cpp
  struct Range {
    Scope scope;
    Axes axes;
    Expr where;
    int64_t block = 1; ///< of the scope's spread axis, which it then runs over
  };
  Expr reduce(const Reduction& reduction, const Range& range);
  Range range_of(const Node& reduction, const Scope& outside);
  Expr reduction(const Node& node, const Scope& scope);
  Expr total(const Node& sum, const Range& range);
  Expr count(ws_type type, const Range& range);
  Expr first_largest(const Node& node, const Range& range);

  Graph graph_;
  const formula::Formula& formula_;
  Tensors& tensors_;
  Tiles tiles_;
  std::set<std::string> spread_ = spread_indices(formula_);
  std::map<std::pair<std::string, std::vector<Expr>>, Expr> results_;
  std::map<const formula::Statement*, bool> holds_reduction_;
  /// Parts of subscripts that an earlier kernel computes.
  std::map<const Node*, formula::Statement> parts_;
};

} // namespace wavesmith::frontend
