// Turns the nodes of a formula into expressions.
#pragma once

#include "summand.hpp"

#include <wavesmith/graph.hpp>

#include <functional>
#include <map>

namespace wavesmith::frontend {

/// Evaluates in one place of the kernel: the epilogue, or one operand of the sum. Each name is
/// evaluated once there.
class Evaluator {
public:
  /// Gives the tile that holds an input tensor.
  using Load = std::function<Expr(const formula::Tensor& input)>;
  /// Gives the tile that holds the sum of a product of `factors`, which all vary inside it.
  using Contract = std::function<Expr(const formula::Node& sum, const Nodes& factors)>;

  Evaluator(Graph graph, const formula::Signature& signature, Load load, Contract contract)
      : graph_(graph), signature_(signature), load_(std::move(load)),
        contract_(std::move(contract)) {}

  Expr value(const formula::Node& node);
  /// An input in its own type, or a statement's value before any rounding.
  Expr read(const std::string& name);

private:
  Expr operation(const formula::Node& node);
  Expr with_zero_rule(const formula::Node& node);
  /// The same as written, with no regard to the zero rule.
  Expr product(const formula::Node& node);
  Expr total(const formula::Node& sum);

  Graph graph_;
  const formula::Signature& signature_;
  Load load_;
  Contract contract_;
  std::map<std::string, Expr> known_;
};

} // namespace wavesmith::frontend
