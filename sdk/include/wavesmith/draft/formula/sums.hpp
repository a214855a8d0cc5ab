// Which indices each sum of a formula runs over.
#pragma once

#include <wavesmith/draft/formula/syntax.hpp>

#include <fmt/format.h>

namespace wavesmith::formula {
namespace detail {

using Names = std::vector<std::string>;

/// An index that stands only in an inner sum is that sum's, unless it names others.
inline void take_indices(const Node& node, Names bound, Names& taken) {
  for (const Index& index : node.indices)
    if (!has(bound, index.name) && !has(taken, index.name))
      taken.push_back(index.name);
  if (node.kind == Kind::Sum && !node.names_indices)
    return;
  bound.insert(bound.end(), node.summed.begin(), node.summed.end());
  for (const Node& operand : node.operands)
    take_indices(operand, bound, taken);
}

/// Adds to `linked` the summed indices that share a factor of `term` with one that it holds.
inline void link_indices(const Node& term, const Names& summed, Names& linked) {
  if (term.kind == Kind::Multiply || term.kind == Kind::Divide || term.kind == Kind::Negate) {
    for (const Node& operand : term.operands)
      link_indices(operand, summed, linked);
    return;
  }
  const Names own = free_indices(term);
  if (std::ranges::any_of(own, [&](const std::string& index) { return has(linked, index); }))
    for (const std::string& index : own)
      if (has(summed, index) && !has(linked, index))
        linked.push_back(index);
}

/// Indices that no factor links make a product of separate sums, which a slip of one letter gives.
inline void check_linked(std::string_view text, const Node& sum) {
  Names linked{sum.summed.front()};
  for (size_t known = 0; known != linked.size();) {
    known = linked.size();
    link_indices(sum.operands[0], sum.summed, linked);
  }
  for (const std::string& index : sum.summed)
    if (!has(linked, index))
      refuse_at(text, sum.position,
                fmt::format("no tensor links the summed indices {} and {}, so this would multiply "
                            "separate sums; if neither is a typo, write sum({}: ...)",
                            linked.front(), index, fmt::join(sum.summed, ", ")));
}

} // namespace detail

/// Gives each sum that names no indices those that neither the left side nor a sum around it has
/// taken, which are `bound`.
inline void bind_indices(std::string_view text, Node& node, std::vector<std::string> bound) {
  const bool takes_indices = node.kind == Kind::Sum && !node.names_indices;
  if (takes_indices) {
    detail::take_indices(node.operands[0], bound, node.summed);
    if (node.summed.empty())
      refuse_at(text, node.position, "this sum has no index of its own to run over");
  }
  for (const std::string& index : node.summed) {
    if (std::ranges::count(node.summed, index) > 1)
      refuse_at(text, node.position, fmt::format("this sum names the index {} twice", index));
    bound.push_back(index);
  }
  for (const Index& index : node.indices)
    if (!has(bound, index.name))
      refuse_at(text, node.position,
                fmt::format("the index {} is neither on the left side nor summed", index.name));
  for (Node& operand : node.operands)
    bind_indices(text, operand, bound);
  for (const std::string& index : node.summed)
    if (!has(free_indices(node.operands[0]), index))
      refuse_at(text, node.position, fmt::format("nothing in this sum has the index {}", index));
  if (takes_indices)
    detail::check_linked(text, node);
}

} // namespace wavesmith::formula
