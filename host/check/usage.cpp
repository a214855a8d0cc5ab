#include "host/check/usage.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <cmath>

namespace wavesmith::host {
namespace {

using formula::Kind;
using formula::Node;
using formula::Signature;

/// Of the scalars that are drawn for subscripts.
constexpr double largest_scalar = 3;

double size_of(const Signature& formula, const Sizes& sizes, const formula::Index& index) {
  const formula::Index extent = formula.extent_of(index);
  return std::ceil(static_cast<double>(sizes[position_of(formula.sizes, extent.name)]) /
                   static_cast<double>(extent.divisor));
}

struct Span {
  double low;
  double high;
};

/// Roughly the values that a subscript takes.
Span span_of(const Signature& formula, const Sizes& sizes, const Node& node) {
  if (node.kind == Kind::Index || node.kind == Kind::Size) {
    const double size = size_of(formula, sizes, {node.name});
    return node.kind == Kind::Index ? Span{0, size - 1} : Span{size, size};
  }
  // There should be room for all elements to differ.
  if (node.kind == Kind::Access)
    return {0, count_points(formula, sizes, formula.find_array(node.name)->indices) - 1};
  if (node.operands.empty())
    return node.kind == Kind::Scalar ? Span{1, largest_scalar} : Span{node.literal, node.literal};
  const size_t first = node.kind == Kind::Where ? 1 : 0;
  const Span a = span_of(formula, sizes, node.operands[first]);
  const Span b = node.operands.size() == 1 ? a : span_of(formula, sizes, node.operands.back());
  switch (node.kind) {
  case Kind::Add: return {a.low + b.low, a.high + b.high};
  case Kind::Subtract: return {a.low - b.high, a.high - b.low};
  case Kind::Negate: return {-a.high, -a.low};
  case Kind::Multiply: {
    const auto [low, high] =
        std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {low, high};
  }
  case Kind::Divide:
  case Kind::FloorDivide:
    return {std::floor(a.low / std::max(b.high, 1.0)), std::floor(a.high / std::max(b.low, 1.0))};
  case Kind::Modulo: return {0, b.high - 1};
  case Kind::Min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
  default: return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
}

/// Calls `visit` on a node and those below it, but for subscripts and reductions.
template <class Visit> void walk_values(const Node& node, const Visit& visit) {
  visit(node);
  if (node.kind != Kind::Access && !is_reduction(node.kind))
    for (const Node& operand : node.operands)
      walk_values(operand, visit);
}

/// What one of its terms costs, beside one of a matrix product, whose factors each serve many.
double weight_of(const Node& reduction) {
  constexpr double lone_term = 32;
  const auto has_all_indices = [all = free_indices(reduction)](const Node* factor) {
    return std::ranges::all_of(all, [own = free_indices(*factor)](const std::string& index) {
      return formula::has(own, index);
    });
  };
  for (const Node& operand : reduction.operands)
    if (std::ranges::any_of(factors_of(operand), has_all_indices))
      return lone_term;
  return 1;
}

/// Notes the subscripts of one access that are computed from elements of the input.
void note_range(const Problem& problem, const Node& access, std::string_view name, Role& role) {
  const Signature& formula = problem.signature;
  for (size_t axis = 0; axis < access.operands.size(); ++axis) {
    const Node& subscript = access.operands[axis];
    bool has_name = false;
    walk_values(subscript, [&](const Node& inner) {
      has_name = has_name || (inner.is_input && inner.name == name && !is_float(inner.type));
    });
    const bool divides = subscript.kind == Kind::Divide || subscript.kind == Kind::FloorDivide;
    const double size =
        size_of(formula, problem.sizes, formula.find_array(access.name)->indices[axis]) *
        (divides ? std::max(subscript.operands[1].literal, 1.0) : 1);
    if (const auto range = static_cast<int64_t>(std::min<double>(size, INT32_MAX)); has_name)
      role.range = std::min(role.range.value_or(range), range);
  }
}

} // namespace

double count_points(const Signature& formula, const Sizes& sizes,
                    const std::vector<formula::Index>& indices) {
  double count = 1;
  for (const formula::Index& index : indices)
    count *= size_of(formula, sizes, index);
  return count;
}

double count_points(const Signature& formula, const Sizes& sizes,
                    const std::vector<std::string>& indices) {
  double count = 1;
  for (const std::string& index : indices)
    count *= size_of(formula, sizes, {index});
  return count;
}

double count_terms(const Signature& formula, const Sizes& sizes, const Node& node) {
  return count_points(formula, sizes, free_indices(node)) * count_points(formula, sizes, node.over);
}

double cost_in_terms(const Signature& formula, const Sizes& sizes) {
  double total = 0;
  for_reductions(formula, [&](const Node& node) {
    total += weight_of(node) * count_terms(formula, sizes, node);
  });
  for (const formula::Statement& statement : formula.statements)
    total += statement.is_plain ? 0 : count_points(formula, sizes, statement.space);
  return total;
}

double largest_tensor(const Signature& formula, const Sizes& sizes) {
  double largest = 0;
  for (const std::vector<formula::Tensor>* arrays : {&formula.tensors, &formula.temporaries})
    for (const formula::Tensor& tensor : *arrays)
      largest = std::max(largest, count_points(formula, sizes, tensor.indices));
  for_reductions(formula, [&](const Node& node) {
    largest = std::max(largest, count_points(formula, sizes, free_indices(node)));
  });
  return largest;
}

double cost_of_trial(const Signature& formula, const Sizes& sizes) {
  constexpr double terms_per_element = 256;
  return cost_in_terms(formula, sizes) + terms_per_element * largest_tensor(formula, sizes);
}

std::optional<int64_t> size_reached(const Signature& formula, const Sizes& sizes,
                                    std::string_view size) {
  bool has_index = false;
  double reached = 1;
  for_nodes(formula, [&](const Node& node) {
    has_index =
        has_index || (node.kind == Kind::Index && formula.extent_of({node.name}).name == size);
    for (size_t axis = 0; node.kind == Kind::Access && axis < node.operands.size(); ++axis)
      if (const formula::Index& own = formula.find_array(node.name)->indices[axis];
          own.name == size)
        reached = std::max(reached, (span_of(formula, sizes, node.operands[axis]).high + 1) *
                                        static_cast<double>(own.divisor));
  });
  return has_index ? std::nullopt
                   : std::optional(static_cast<int64_t>(std::min<double>(reached, INT32_MAX)));
}

Role role_of(const Problem& problem, std::string_view name) {
  Role role;
  for_nodes(problem.signature, [&](const Node& node) {
    if (node.kind == Kind::Access)
      walk(node, [&](const Node& inner) {
        role.is_in_subscript = role.is_in_subscript || (&inner != &node && inner.name == name);
      });
    if (node.kind == Kind::Access)
      note_range(problem, node, name, role);
    if (node.kind == Kind::Equal && !is_float(node.operands[0].type) &&
        std::ranges::count(node.operands, name, &Node::name) == 2)
      role.is_label = true;
    if (node.name == name && !node.operands.empty() && node.operands.back().kind == Kind::Add)
      role.is_read_ahead = true;
    if (!is_comparison(node.kind))
      return;
    bool has_name = false;
    std::optional<int64_t> length;
    walk_values(node, [&](const Node& inner) {
      has_name = has_name || (inner.name == name && !is_float(inner.type));
      if (inner.kind == Kind::Index)
        length =
            std::max(length.value_or(0),
                     static_cast<int64_t>(size_of(problem.signature, problem.sizes, {inner.name})));
    });
    if (has_name)
      role.length = std::max(role.length, length);
  });
  return role;
}

std::map<std::string, Spread> weighted_inputs(const Problem& problem) {
  const auto is_computed = [](const Node& node) {
    return (node.kind == Kind::Access && !node.is_input) || node.kind == Kind::Exp ||
           node.kind == Kind::Exp2;
  };
  std::map<std::string, Spread> inputs;
  for_reductions(problem.signature, [&](const Node& sum) {
    const std::vector<const Node*> factors = factors_of(sum.operands[0]);
    const auto weight = std::ranges::find_if(factors, [&](const Node* factor) {
      return varies_in(*factor, sum) && formula::find_node(*factor, is_computed) != nullptr;
    });
    if (sum.kind != Kind::Sum || weight == factors.end())
      return;
    for (const Node* factor : factors)
      if (factor->is_input && varies_in(*factor, sum) &&
          has_negatives(problem.signature.find_array(factor->name)->type))
        for (size_t axis = 0; axis < factor->operands.size(); ++axis)
          if (const Node& own = factor->operands[axis];
              own.kind == Kind::Index && !formula::has(sum.over, own.name) &&
              !formula::has(free_indices(**weight), own.name))
            inputs[factor->name] = {
                axis, std::llround(size_of(problem.signature, problem.sizes, {own.name}))};
  });
  return inputs;
}

std::vector<const Node*> factors_of(const Node& term) {
  if (!is_product(term) && term.kind != Kind::Negate)
    return {&term};
  std::vector<const Node*> factors;
  for (const Node& operand : term.operands)
    std::ranges::copy(factors_of(operand), std::back_inserter(factors));
  return factors;
}

std::set<std::string> centred_inputs(const Signature& formula) {
  const Liberties liberties(formula);
  std::set<std::string> names;
  for (const Node* centre : liberties.centres())
    names.merge(inputs_of(formula, centre->operands[0]));
  return names;
}

} // namespace wavesmith::host
