// Settles which names of a statement are indices, and what each reduction runs over.
#pragma once

#include <wavesmith/draft/formula/syntax.hpp>

#include <fmt/format.h>

#include <cmath>

namespace wavesmith::formula {

class Binder {
  using Names = std::vector<std::string>;

public:
  /// `declared` are the names in [types], and `sizes` those that its shapes have.
  Binder(std::string_view text, Names declared, Names sizes)
      : text_(text), declared_(std::move(declared)), indices_(std::move(sizes)) {}

  void bind(std::vector<Statement>& statements) {
    for (Statement& statement : statements) {
      walk(statement.target, [&](const Node& node) { note_indices(node); });
      walk_reads(statement, [&](const Node& node) { note_indices(node); });
    }
    for (Statement& statement : statements) {
      walk_reads(statement, [&](Node& node) { classify(node); });
      bind_statement(statement);
    }
  }

private:
  [[noreturn]] void refuse(const Node& node, std::string_view cause) const {
    refuse_at(text_, node.position, cause);
  }

  /// An index is a name that stands in some subscript, or that a reduction runs over.
  void note_indices(const Node& node) {
    for (const std::string& name : node.over) {
      if (has(declared_, name))
        refuse(node, fmt::format("'{}' has an entry in [types], so it cannot be an index", name));
      indices_.push_back(name);
    }
    if (node.kind == Kind::Access)
      walk(node, [&](const Node& inner) {
        if (inner.kind == Kind::Scalar && !has(declared_, inner.name))
          indices_.push_back(inner.name);
      });
  }

  void classify(Node& node) const {
    if (node.kind == Kind::Size && !has(indices_, node.name))
      refuse(node, fmt::format("the formula has no index '{}'", node.name));
    if (node.kind != Kind::Scalar || has(declared_, node.name))
      return;
    if (has(indices_, node.name))
      node.kind = Kind::Index;
    else if (node.name == "inf")
      node = {.position = node.position, .type = WS_F32, .literal = INFINITY};
  }

  void bind_statement(Statement& statement) const {
    Node& target = statement.target;
    Names bound;
    take_indices(target, {}, bound);
    std::vector<Index> blocked;
    for (const std::string& name : bound) {
      statement.space.push_back({name, block_of(target, name)});
      if (statement.space.back().divisor != 1)
        blocked.push_back(statement.space.back());
    }
    if (statement.condition) {
      take_indices(*statement.condition, {}, bound);
      for (size_t i = statement.space.size(); i < bound.size(); ++i)
        statement.space.push_back({bound[i]});
      bind_node(*statement.condition, bound, blocked);
    }
    bind_node(target, bound, blocked);
    bind_node(statement.value, bound, blocked);
    statement.is_plain = !statement.condition && has_subscripts(target, statement.space);
    check_blocks(statement.value, statement.space);
    if (statement.condition)
      check_blocks(*statement.condition, statement.space);
  }

  void check_blocks(const Node& root, const std::vector<Index>& space) const {
    for (const Index& index : space)
      if (const Node* use = index.divisor == 1 ? nullptr : use_within_block(root, index))
        refuse(*use, fmt::format("the left side has one element for {1} values of {0}, so outside "
                                 "a reduction over it the right side can use only {0}/{1}",
                                 index.name, index.divisor));
  }

  /// The divisor, if the left side has the index only as one subscript of the form `k/32`.
  static int64_t block_of(const Node& target, const std::string& name) {
    const auto uses = [&](const Node& subscript) { return has(free_indices(subscript), name); };
    if (std::ranges::count_if(target.operands, uses) != 1)
      return 1;
    return plain_index(*std::ranges::find_if(target.operands, uses)).value_or(Index{}).divisor;
  }

  /// A use of the index that tells the values of one block apart.
  static const Node* use_within_block(const Node& node, const Index& block) {
    if (const std::optional<Index> plain = plain_index(node); plain && plain->name == block.name)
      return plain->divisor % block.divisor == 0 ? nullptr : &node;
    if (!has(node.over, block.name))
      for (const Node& operand : node.operands)
        if (const Node* use = use_within_block(operand, block))
          return use;
    return nullptr;
  }

  /// An index that stands only in an inner reduction is that one's, unless it names others.
  static void take_indices(const Node& node, Names bound, Names& taken) {
    if (node.kind == Kind::Index && !has(bound, node.name) && !has(taken, node.name))
      taken.push_back(node.name);
    if (is_reduction(node.kind) && !node.names_indices)
      return;
    bound.insert(bound.end(), node.over.begin(), node.over.end());
    for (const Node& operand : node.operands)
      take_indices(operand, bound, taken);
  }

  /// A reduction that names no indices takes those that are not yet `bound`, and the `blocked`
  /// within whose block its term varies.
  void bind_node(Node& node, Names bound, std::vector<Index> blocked) const {
    const bool takes_indices = is_reduction(node.kind) && !node.names_indices;
    if (takes_indices) {
      Names others = bound;
      for (const Index& block : blocked)
        if (use_within_block(node.operands[0], block) != nullptr)
          std::erase(others, block.name);
      take_indices(node.operands[0], others, node.over);
      if (node.over.empty())
        refuse(node, "this reduction has no index of its own to run over; to run over one of the "
                     "left side, name it before the term, as in (k: X[m,k])");
    }
    for (const std::string& index : node.over) {
      if (std::ranges::count(node.over, index) > 1)
        refuse(node, fmt::format("this reduction names the index {} twice", index));
      bound.push_back(index);
      std::erase_if(blocked, [&](const Index& block) { return block.name == index; });
    }
    if (node.kind == Kind::ArgMax && node.over.size() != 1)
      refuse(node, "argmax runs over one index");
    if (node.kind == Kind::Index && !has(bound, node.name))
      refuse(node, fmt::format("the index {} is neither on the left side nor summed", node.name));
    Names used;
    for (Node& operand : node.operands) {
      bind_node(operand, bound, blocked);
      if (!node.over.empty())
        std::ranges::copy(free_indices(operand), std::back_inserter(used));
    }
    for (const std::string& index : node.over)
      if (!has(used, index))
        refuse(node, fmt::format("nothing in this reduction has the index {}", index));
    if (takes_indices && node.kind == Kind::Sum)
      check_linked(node);
  }

  /// Adds to `linked` the summed indices that share a factor of `term` with one that it holds.
  static void link_indices(const Node& term, const Names& summed, Names& linked) {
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

  /// Indices that no factor links make a product of separate sums, which a slip of one letter
  /// gives.
  void check_linked(const Node& sum) const {
    Names linked{sum.over.front()};
    for (size_t known = 0; known != linked.size();) {
      known = linked.size();
      link_indices(sum.operands[0], sum.over, linked);
    }
    for (const std::string& index : sum.over)
      if (!has(linked, index))
        refuse(sum,
               fmt::format("no tensor links the summed indices {} and {}, so this would multiply "
                           "separate sums; if neither is a typo, write sum({}: ...)",
                           linked.front(), index, fmt::join(sum.over, ", ")));
  }

  std::string_view text_;
  Names declared_;
  Names indices_;
};

} // namespace wavesmith::formula
