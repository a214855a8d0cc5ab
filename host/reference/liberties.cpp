#include "host/reference/liberties.hpp"

#include <ranges>

namespace wavesmith::host {
namespace {

using formula::Kind;
using formula::Node;

bool is_exponential(const Node& node) { return node.kind == Kind::Exp || node.kind == Kind::Exp2; }

bool keeps_multiples(const Node& node) {
  return is_product(node) || node.kind == Kind::Negate || node.kind == Kind::Where ||
         node.kind == Kind::Power ||
         (node.kind == Kind::Cast && is_float(node.cast) && node.cast != WS_E8M0 &&
          !is_stochastic(node));
}

} // namespace

std::set<std::string> inputs_of(const formula::Signature& formula, const Node& node) {
  std::set<std::string> names;
  const auto note = [&](const Node& inner) {
    if (inner.kind == Kind::Access)
      names.insert(inner.name);
  };
  formula::walk(node, note);
  for (const formula::Statement& statement : std::views::reverse(formula.statements))
    if (names.erase(statement.target.name) != 0)
      formula::walk(statement.value, note);
  return names;
}

Liberties::Liberties(const formula::Signature& formula) : formula_(formula) {
  for (const formula::Statement& statement : formula.statements) {
    note_sources(statement.value);
    if (statement.condition)
      note_sources(*statement.condition);
  }
  for (const formula::Statement& statement : std::views::reverse(formula.statements)) {
    note_uses(statement.value, summed_.contains(&statement.value));
    if (statement.condition)
      note_uses(*statement.condition, false);
  }
}

const Node& Liberties::resolved(const Node& node) const {
  const formula::Statement* earlier =
      node.kind == Kind::Access ? formula_.definition(node.name) : nullptr;
  return *(earlier == nullptr ? &node : &resolved(earlier->value));
}

void Liberties::note_sources(const Node& node) {
  for (const Node& operand : node.operands)
    note_sources(operand);
  const auto in_operand = [&](const Nodes& nodes) {
    return std::ranges::any_of(node.operands,
                               [&](const Node& one) { return nodes.contains(&one); });
  };
  const Node* source = &resolved(node);
  if (node.kind == Kind::Largest || node.kind == Kind::Least || in_operand(with_extreme_) ||
      with_extreme_.contains(source))
    with_extreme_.insert(&node);
  if ((is_exponential(node) && with_extreme_.contains(&node)) ||
      (keeps_multiples(node) && in_operand(rescalable_)) || rescalable_.contains(source))
    rescalable_.insert(&node);
}

void Liberties::note_uses(const Node& node, bool is_summed) {
  if (is_summed)
    summed_.insert({&node, &resolved(node)});
  if (is_exponential(node) && is_rescalable(node)) {
    const Node* exponent = &resolved(node.operands[0]);
    if (is_product(*exponent))
      exponents_.insert(&resolved(exponent->operands[1]));
    exponents_.insert(is_product(*exponent) ? &resolved(exponent->operands[0]) : exponent);
  }
  if (is_summed && node.kind == Kind::Subtract && is_float(node.type)) {
    const Node* centre = &resolved(node.operands[1]);
    if (is_product(*centre))
      centre = &resolved(centre->operands[0]);
    if (is_sum(*centre))
      centres_.insert(centre);
  }
  for (const Node& operand : node.operands)
    note_uses(operand, is_summed || is_sum(node));
}

} // namespace wavesmith::host
