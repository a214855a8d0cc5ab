#include "sum.hpp"

#include <ranges>

namespace wavesmith::frontend {

using formula::has;
using formula::Node;

namespace {

using Operands = std::array<SumOperand, 2>;

/// The factors that have an index, and the others.
Operands split_by(const Nodes& factors, const std::string& index) {
  Operands operands;
  for (const Node* factor : factors)
    operands[has(formula::free_indices(*factor), index) ? 0 : 1].factors.push_back(factor);
  operands[0].has_own_index = !operands[0].factors.empty();
  return operands;
}

/// How many of the two have factors, and then how many have an index of their own.
std::pair<int, int> merit(const Operands& operands) {
  const auto& [a, b] = operands;
  return {static_cast<int>(!a.factors.empty()) + static_cast<int>(!b.factors.empty()),
          static_cast<int>(a.has_own_index) + static_cast<int>(b.has_own_index)};
}

} // namespace

Operands share_factors(const Nodes& factors, const std::vector<std::string>& indices,
                       bool may_combine) {
  // With no index to go by, as in a dot product, the first factor meets the rest.
  Operands best{{{{factors.front()}}, {Nodes(factors.begin() + 1, factors.end())}}};
  bool is_settled = false;
  for (const std::string& index : std::views::reverse(indices)) {
    Operands candidate = split_by(factors, index);
    const std::vector<std::string> taken = indices_of(candidate[0].factors);
    candidate[1].has_own_index =
        std::ranges::any_of(indices_of(candidate[1].factors), [&](const std::string& other) {
          return has(indices, other) && !has(taken, other);
        });
    if (!candidate[0].has_own_index || (!may_combine && candidate[0].factors.size() > 1) ||
        (is_settled && merit(candidate) <= merit(best)))
      continue;
    best = candidate;
    is_settled = true;
  }
  if (best[0].factors.front() != factors.front())
    std::swap(best[0], best[1]);
  return best;
}

std::vector<std::string> indices_of(const Nodes& nodes) {
  std::vector<std::string> all;
  for (const Node* node : nodes)
    for (const std::string& index : formula::free_indices(*node))
      if (!has(all, index))
        all.push_back(index);
  return all;
}

bool is_same(const Node& a, const Node& b) {
  return a.kind == b.kind && a.type == b.type && a.literal == b.literal && a.name == b.name &&
         a.summed == b.summed && std::ranges::equal(a.operands, b.operands, is_same);
}

} // namespace wavesmith::frontend
