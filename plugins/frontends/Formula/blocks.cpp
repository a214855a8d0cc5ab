#include "blocks.hpp"

#include <bit>

namespace wavesmith::frontend {

using formula::Formula;
using formula::Index;
using formula::Node;
using formula::Statement;

namespace {

/// What a value is computed from, through any statements.
struct Sources {
  bool blocks = false;     ///< a statement that goes by blocks of the index
  bool reductions = false; ///< one that runs over more than such a block
};

class Survey {
public:
  Survey(const Formula& formula, std::string index) : index_(std::move(index)) {
    for (const Statement& statement : formula.statements) {
      const Index* own = find_named(statement.space, index_);
      const bool by_blocks = own != nullptr && own->divisor > 1;
      const bool is_output = find_named(formula.tensors, statement.target.name) != nullptr;
      if (by_blocks ? !has_short_last_blocks(statement)
                    : own != nullptr && is_output && own != &statement.space.back())
        is_possible_ = false;
      Sources& sources = known_[statement.target.name];
      sources = of(statement.value, by_blocks);
      if (statement.condition)
        of(*statement.condition, false);
      sources.blocks = sources.blocks || by_blocks;
    }
  }

  bool should_spread() const { return is_possible_ && gains_; }

private:
  /// A tile must hold whole blocks.
  bool has_short_last_blocks(const Statement& statement) const {
    constexpr int64_t longest = 128;
    const Index& last = statement.space.back();
    const auto is_cut = [](const Index& index) { return index.divisor > 1; };
    return statement.is_plain && !statement.condition && last.name == index_ &&
           std::ranges::count_if(statement.space, is_cut) == 1 && last.divisor <= longest &&
           std::has_single_bit(static_cast<uint64_t>(last.divisor));
  }

  Sources of(const Node& node, bool by_blocks) {
    Sources all = node.kind == formula::Kind::Access ? known_[node.name] : Sources();
    const bool reduces = formula::is_reduction(node.kind);
    const bool covers_block = reduces && by_blocks && formula::has(node.over, index_);
    const bool was_within = std::exchange(is_within_block_, is_within_block_ || covers_block);
    const bool was_deeper = std::exchange(is_deeper_, is_deeper_ || (reduces && !covers_block));
    for (const Node& operand : node.operands) {
      const Sources own = of(operand, by_blocks);
      all = {all.blocks || own.blocks, all.reductions || own.reductions};
    }
    is_within_block_ = was_within;
    is_deeper_ = was_deeper;
    // Blocks are reduced last, and nothing else is reduced again for each of their elements.
    if (covers_block ? node.over.size() > 1 || is_deeper_
                     : reduces && (all.blocks || (by_blocks && !is_within_block_)))
      is_possible_ = false;
    gains_ = gains_ || (covers_block && all.reductions);
    all.reductions = all.reductions || (reduces && !covers_block);
    return all;
  }

  std::string index_;
  std::map<std::string, Sources> known_;
  bool is_possible_ = true;
  bool gains_ = false;
  bool is_within_block_ = false; ///< these two say which reductions enclose the node at hand
  bool is_deeper_ = false;
};

} // namespace

std::set<std::string> spread_indices(const Formula& formula) {
  std::set<std::string> indices;
  for (const Statement& statement : formula.statements)
    if (!statement.space.empty() && statement.space.back().divisor > 1)
      indices.insert(statement.space.back().name);
  std::erase_if(indices,
                [&](const std::string& index) { return !Survey(formula, index).should_spread(); });
  return indices;
}

} // namespace wavesmith::frontend
