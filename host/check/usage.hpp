// How a formula uses its sizes and inputs, which decides what sizes and data test it well.
#pragma once

#include "host/check/problem.hpp"
#include "host/reference/liberties.hpp"

#include <map>
#include <set>

namespace wavesmith::host {

/// Calls `visit` on each node, those of the left sides too.
template <class Visit> void for_nodes(const formula::Signature& formula, const Visit& visit) {
  for (const formula::Statement& statement : formula.statements) {
    walk(statement.target, visit);
    walk_reads(statement, visit);
  }
}

/// Calls `visit` on each reduction.
template <class Visit> void for_reductions(const formula::Signature& formula, const Visit& visit) {
  for (const formula::Statement& statement : formula.statements)
    walk_reads(statement, [&](const formula::Node& node) {
      if (is_reduction(node.kind))
        visit(node);
    });
}

/// Signs aside. A divisor counts as one too.
std::vector<const formula::Node*> factors_of(const formula::Node& term);

/// The product of these indices' sizes.
double count_points(const formula::Signature& formula, const Sizes& sizes,
                    const std::vector<formula::Index>& indices);
double count_points(const formula::Signature& formula, const Sizes& sizes,
                    const std::vector<std::string>& indices);
/// Of one reduction, for all values of its free indices.
double count_terms(const formula::Signature& formula, const Sizes& sizes,
                   const formula::Node& node);
/// What the reductions, and statements that may write an element often, cost a check. The unit is a
/// term of a matrix product.
double cost_in_terms(const formula::Signature& formula, const Sizes& sizes);
/// The elements of the largest tensor, temporary or result of a reduction.
double largest_tensor(const formula::Signature& formula, const Sizes& sizes);

/// What a whole trial costs, in the same terms: the tensors' elements count too.
double cost_of_trial(const formula::Signature& formula, const Sizes& sizes);

/// For a size that only declared shapes have, the least that keeps all subscripts below it.
std::optional<int64_t> size_reached(const formula::Signature& formula, const Sizes& sizes,
                                    std::string_view size);

/// What an integer input is to the indices.
struct Role {
  std::optional<int64_t> length; ///< the largest size of an index that it is compared with
  bool is_read_ahead = false;    ///< as the ends of groups are, in `Start[g + 1]`
  bool is_in_subscript = false;
  std::optional<int64_t> range; ///< of a tensor in subscripts: the values below it lead inside
  bool is_label = false;        ///< its elements are tested for being equal to each other

  bool is_index_data() const { return length || range || is_label; }
};
Role role_of(const Problem& problem, std::string_view name);

/// The axis of an input along which a sum's results lie.
struct Spread {
  size_t axis;
  int64_t used; ///< how many results there are along it
};
/// The inputs that a sum multiplies by weights from an earlier statement or a function. Those carry
/// errors, among which one lost term of a long sum would not show.
std::map<std::string, Spread> weighted_inputs(const Problem& problem);

/// The inputs whose mean is subtracted from the terms of a sum, as in a variance.
std::set<std::string> centred_inputs(const formula::Signature& formula);

} // namespace wavesmith::host
