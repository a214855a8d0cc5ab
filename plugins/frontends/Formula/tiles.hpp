// The whole-tensor operations of one kernel. Each value is computed once, into a tile of its own.
#pragma once

#include <wavesmith/draft/dataflow.hpp>

namespace wavesmith::frontend {

class Tiles {
public:
  explicit Tiles(Graph graph);

  Op kernel() const { return kernel_; }

  Expr load(Coord tensor, const std::vector<Expr>& index);
  Expr reduce(Reduction reduction);
  /// Each position along `axis` gets the reduction of its block.
  Expr reduce_blocks(Reduction reduction, Coord axis, int64_t block);
  /// The same value, from a tile if it takes any arithmetic.
  Expr keep(const std::string& name, Expr value);
  /// The same, but only if the expression has grown long.
  Expr keep_if_long(Expr value);
  void store(Coord tensor, const std::vector<Expr>& index, const Axes& axes, Expr value,
             Expr valid);

  /// Orders the operations. All loads come before any store, because an output may be the same
  /// memory as an input.
  void finish();

private:
  Coord assign(const std::string& name, const Axes& axes, Expr value);
  /// Arithmetic on fewer than `rank` axes is done once, and not for each element that sees it.
  Expr with_broadcasts_kept(Expr value, size_t rank);
  int64_t length_of(Expr value);

  Graph graph_;
  Op kernel_;
  std::vector<Op> ops_;
  std::vector<Op> stores_;
  std::map<std::pair<Coord, std::vector<Expr>>, Coord> loaded_;
  std::map<Reduction, Coord> reduced_;
  std::map<Expr, Coord> kept_;
  std::map<Expr, int64_t> lengths_;
};

} // namespace wavesmith::frontend
