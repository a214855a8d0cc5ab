// The part of the Evaluator that turns subscripts into indices.
#include "evaluator.hpp"
#include "functions.hpp"

#include <wavesmith/draft/lookup.hpp>

namespace wavesmith::frontend {

using formula::Kind;

std::vector<Expr> Evaluator::subscripts(const Node& access, const Scope& scope,
                                        bool may_read_tiles) {
  std::vector<Expr> index;
  index.reserve(access.operands.size());
  for (const Node& subscript : access.operands)
    index.push_back(as_type(WS_I64, index_value(subscript, scope, may_read_tiles)));
  return index;
}

Expr Evaluator::index_value(const Node& node, const Scope& scope, bool may_read_tiles) {
  const auto reads_memory = [](const Node& part) {
    return part.kind == Kind::Access || formula::is_reduction(part.kind);
  };
  if (formula::find_node(node, reads_memory) == nullptr && !formula::is_stochastic(node))
    if (const Expr plain = value(node, scope); !reads_tiles(plain))
      return plain;
  if (node.is_input && can_look_up(tensors_.find(node.name)))
    return look_up(tensors_.find(node.name), subscripts(node, scope, may_read_tiles));
  if (reads_memory(node) || node.kind == Kind::Cast || is_float(node.type) ||
      is_float(formula::operand_type(node, 0)))
    return may_read_tiles ? value(node, scope) : from_earlier_kernel(node, scope);
  std::vector<Expr> operands;
  operands.reserve(node.operands.size());
  for (size_t i = 0; i < node.operands.size(); ++i)
    operands.push_back(as_type(formula::operand_type(node, i),
                               index_value(node.operands[i], scope, may_read_tiles)));
  return applied(node, operands);
}

Expr Evaluator::from_earlier_kernel(const Node& node, const Scope& scope) {
  if (const formula::Statement* own = formula_.definition(node.name))
    return look_up(place_in_workspace(*own), subscripts(node, scope));
  // The part becomes a statement, in which a reduction over a block still covers just that.
  formula::Statement& part = parts_[&node];
  part = {.target = {.kind = Kind::Access, .name = fmt::format("subscript_{}", node.position)},
          .value = node,
          .is_plain = true};
  std::vector<Expr> index;
  const auto add_axis = [&](const formula::Index& own, Expr at) {
    Node subscript{.kind = Kind::Index, .type = WS_I64, .name = own.name};
    const Node divisor{.type = WS_I64, .literal = static_cast<double>(own.divisor)};
    part.space.push_back(own);
    part.target.operands.push_back(
        {.kind = Kind::FloorDivide, .type = WS_I64, .operands = {std::move(subscript), divisor}});
    index.push_back(at / own.divisor);
  };
  for (const auto& [name, at] : scope.indices) {
    const auto runs_over_it = [&, &own = name](const Node& inner) {
      return formula::has(inner.over, own);
    };
    if (scope.blocks.contains(name) && formula::find_node(node, runs_over_it) != nullptr)
      add_axis(*find_named(scope.statement->space, name), at);
    else if (formula::has(formula::free_indices(node), name))
      add_axis({name}, at);
  }
  return look_up(place_in_workspace(part), index);
}

} // namespace wavesmith::frontend
