#include "host/roofline/work.hpp"

#include "host/check/usage.hpp"
#include "host/reference/reference.hpp"
#include "host/roofline/conditions.hpp"

#include <ranges>

namespace wavesmith::host {
namespace {

using formula::has;
using formula::Kind;
using formula::Node;

/// Subscripts are no part of the work.
bool is_leaf(const Node& node) { return node.kind == Kind::Access || node.operands.empty(); }

bool are_alike(const Node& a, const Node& b) {
  return std::tie(a.kind, a.name, a.literal, a.cast, a.over) ==
             std::tie(b.kind, b.name, b.literal, b.cast, b.over) &&
         std::ranges::equal(a.operands, b.operands, are_alike);
}

using Indices = std::vector<std::string>;

/// Those of all the factors that have `index`.
Indices indices_beside(const std::vector<Indices>& factors, const std::string& index) {
  std::set<std::string> all;
  for (const Indices& factor : factors)
    if (has(factor, index))
      all.insert(factor.begin(), factor.end());
  return {all.begin(), all.end()};
}

/// Whether `a` depends on an index that is not summed, and that `b` lacks.
bool has_own_index(const Node& a, const Node& b, const Node& sum) {
  return std::ranges::any_of(free_indices(a), [&](const std::string& index) {
    return !has(sum.over, index) && !has(free_indices(b), index);
  });
}

/// As in `sum(t if t <= q: X[t])`, where neighbouring results share all terms but a few.
bool is_running(const Node& reduction) {
  const Node* condition = condition_of(reduction);
  return condition != nullptr && varies_in(*condition, reduction) &&
         has_own_index(*condition, reduction.operands[0], reduction) &&
         formula::find_node(*condition,
                            [](const Node& node) { return node.kind == Kind::Access; }) == nullptr;
}

/// A value is needed at only a share of the points of some indices.
struct Need {
  double share = 1;
  Indices indices;

  /// What lacks one of those indices may be needed everywhere.
  double share_of(const Node& node) const {
    const Indices own = free_indices(node);
    return std::ranges::all_of(indices, [&](const std::string& index) { return has(own, index); })
               ? share
               : 1;
  }
};

class Counter {
public:
  Counter(const Problem& problem, const std::vector<double>& scalars)
      : problem_(problem), formula_(problem.signature), scalars_(scalars) {}

  Work count() {
    double without_reductions = 0;
    for (const formula::Statement& statement : formula_.statements | std::views::reverse) {
      add(statement.value, need_of(statement));
      without_reductions +=
          operators_in(statement.value) * count_points(formula_, problem_.sizes, statement.space);
    }
    if (reductions_.empty())
      work_.rated_operations = without_reductions;
    for (const Layout& layout : problem_.tensors)
      if (layout.has_memory() && (layout.tensor.is_output || reads(layout.tensor.name)))
        work_.bytes += elements_used(layout) * bit_size(layout.tensor.type) / 8;
    return work_;
  }

private:
  static double operators_in(const Node& node) {
    if (is_leaf(node))
      return 0;
    double count = 1;
    for (const Node& operand : node.operands)
      count += operators_in(operand);
    return count;
  }

  bool reads(const std::string& name) const { return formula_reads(formula_, scalars_, name); }

  double points(const Node& node) const {
    return count_points(formula_, problem_.sizes, free_indices(node));
  }

  bool is_spared(const Node& node) const {
    bool has_tensor = false;
    bool is_read = false;
    formula::walk(node, [&](const Node& inner) {
      has_tensor = has_tensor || inner.kind == Kind::Access;
      is_read = is_read || (inner.kind == Kind::Access && (!inner.is_input || reads(inner.name)));
    });
    return has_tensor && !is_read;
  }

  /// Its readers must have been counted.
  Need need_of(const formula::Statement& statement) const {
    const auto read = read_shares_.find(statement.target.name);
    if (read == read_shares_.end() || find_named(formula_.tensors, read->first) != nullptr)
      return {};
    return {read->second, free_indices(statement.target)};
  }

  void add(const Node& node, const Need& need) {
    if (is_reduction(node.kind))
      return add_reduction(node, need);
    if (node.kind == Kind::Access)
      read_shares_[node.name] = std::max(read_shares_[node.name], need.share_of(node));
    if (is_leaf(node))
      return;
    (is_real_function(node.kind) ? work_.functions : work_.operators) +=
        need.share_of(node) * points(node);
    for (const Node& operand : node.operands)
      add(operand, need);
  }

  Need need_within(const Node& reduction, const Need& outer) const {
    if (const Node* condition = condition_of(reduction))
      return {share_kept(problem_, scalars_, *condition), free_indices(*condition)};
    return outer.share_of(reduction) < 1 ? outer : Need();
  }

  void add_reduction(const Node& node, const Need& outer) {
    const bool is_repeat = std::ranges::any_of(
        reductions_, [&](const Node* other) { return are_alike(node, *other); });
    reductions_.push_back(&node);
    if (is_repeat || is_spared(node))
      return;
    const Node& term = node.operands[0];
    const Need need = need_within(node, outer);
    const double terms = need.share * least_terms(node);
    work_.rated_operations += (is_leaf(term) ? 1 : 2) * terms;
    if (add_product(node, terms, need))
      return;
    const double least = is_running(node) ? std::min(terms, points(term) + points(node)) : terms;
    work_.operators += least;
    work_.repeated_terms += terms - least;
    add(term, need);
  }

  /// A sum of a product has fewer terms if it goes index by index, each time over just the factors
  /// that have it.
  double least_terms(const Node& reduction) const {
    const double written = count_terms(formula_, problem_.sizes, reduction);
    if (reduction.kind != Kind::Sum || condition_of(reduction) != nullptr)
      return written;
    const std::vector<const Node*> nodes = factors_of(reduction.operands[0]);
    std::vector<Indices> factors(nodes.size());
    std::ranges::transform(nodes, factors.begin(),
                           [](const Node* node) { return free_indices(*node); });
    const auto points_with = [&](const std::string& index) {
      return count_points(formula_, problem_.sizes, indices_beside(factors, index));
    };
    double terms = 0;
    for (Indices over = reduction.over; !over.empty();) {
      const std::string index = std::ranges::min(over, {}, points_with);
      terms += points_with(index);
      Indices result = indices_beside(factors, index);
      std::erase_if(factors, [&](const Indices& factor) { return has(factor, index); });
      std::erase(result, index);
      std::erase(over, index);
      factors.push_back(result);
    }
    return std::min(terms, written);
  }

  /// The two largest factors that each have an index of their own are the matrices.
  bool add_product(const Node& sum, double terms, const Need& need) {
    std::vector<const Node*> factors;
    if (is_sum(sum))
      factors = factors_of(sum.operands[0]);
    std::erase_if(factors, [&](const Node* factor) { return !varies_in(*factor, sum); });
    std::ranges::stable_sort(factors, std::greater(),
                             [&](const Node* factor) { return elements(*factor); });
    for (const Node* a : factors)
      for (const Node* b : factors)
        if (has_own_index(*a, *b, sum) && has_own_index(*b, *a, sum)) {
          work_.products.push_back({terms, {stored_type(*a), stored_type(*b)}});
          for (const Node* factor : factors)
            add(*factor, need);
          return true;
        }
    return false;
  }

  double elements(const Node& node) const {
    return node.kind == Kind::Access
               ? count_points(formula_, problem_.sizes, formula_.find_array(node.name)->indices)
               : points(node);
  }

  /// The narrowest type that is known to hold its values.
  ws_type stored_type(const Node& node) const {
    if (node.kind == Kind::Cast)
      return node.cast;
    if (node.kind != Kind::Access)
      return node.type;
    return node.is_input ? formula_.find_array(node.name)->type
                         : stored_type(formula_.definition(node.name)->value);
  }

  /// Rows that a stride of 0 repeats are one, and subscripts may reach only a part.
  double elements_used(const Layout& layout) const {
    double held = 1;
    for (size_t axis = 0; axis < layout.sizes.size(); ++axis)
      held *= layout.strides[axis] == 0 ? 1 : static_cast<double>(layout.sizes[axis]);
    double reached = 0;
    for_nodes(formula_, [&](const Node& node) {
      if (node.kind == Kind::Access && node.name == layout.tensor.name)
        reached += points(node);
    });
    return std::min(held, reached);
  }

  const Problem& problem_;
  const formula::Signature& formula_;
  const std::vector<double>& scalars_;
  std::vector<const Node*> reductions_;
  std::map<std::string, double> read_shares_; ///< the largest that a reader of each array needs
  Work work_;
};

} // namespace

Work count_work(const Problem& problem, const std::vector<double>& scalars) {
  return Counter(problem, scalars).count();
}

} // namespace wavesmith::host
