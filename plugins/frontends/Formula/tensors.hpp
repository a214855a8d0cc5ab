// The parameters, dimensions and tensors that a formula's kernels share.
#pragma once

#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::frontend {

class Tensors {
public:
  /// Declares a Parameter for all that the caller gives, and a Tensor for each of its tensors.
  Tensors(Graph graph, const formula::Formula& formula);

  Graph graph() const { return graph_; }
  const formula::Formula& formula() const { return formula_; }

  Expr size_of(const formula::Index& index) const;
  /// An axis of that size which is not `taken`. Indices of one size share their axes, so that
  /// `X[m,j]` inside a reduction is the same tile as `X[m,k]` outside it.
  Coord axis(const std::string& name, Expr size, const Axes& taken);

  /// Empty for a temporary that has not been given a place in the workspace.
  Coord find(const std::string& name) const;
  void add(const std::string& name, Coord tensor) { tensors_.emplace(name, tensor); }

private:
  Coord parameter(const std::string& name, int64_t multiple_of) const;
  Coord declare(const formula::Tensor& tensor) const;

  Graph graph_;
  const formula::Formula& formula_;
  std::map<std::string, Expr> sizes_;
  std::map<Expr, Axes> axes_;
  std::map<std::string, Coord> tensors_;
};

} // namespace wavesmith::frontend
