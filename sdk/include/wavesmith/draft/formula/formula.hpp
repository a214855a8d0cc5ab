// A checked formula, and all that a caller must know about it. signature.hpp reads one.
#pragma once

#include <wavesmith/c/plugin.h>
#include <wavesmith/draft/formula/declarations.hpp>

#include <map>

namespace wavesmith::formula {

/// Indices that meet on an axis have one size, which goes by the name of the first of them.
struct NamedIndex {
  std::string name;
  Index extent; ///< one of the formula's sizes, or that divided and rounded up
};

/// One that a plugin adds.
struct AddedFunction {
  std::string name;
  std::string plugin;
  size_t arity;
  const ws_function* registered = nullptr; ///< the host fills it in, if it finds the plugin
};

struct Formula {
  /// The statement that gives an output or a temporary; null for an input. Later statements see
  /// its `value` as it is, before any rounding for the store. Only an output that no statement
  /// reads can have several.
  const Statement* definition(std::string_view name) const {
    const auto found = std::ranges::find_if(
        statements, [&](const Statement& statement) { return statement.target.name == name; });
    return found == statements.end() ? nullptr : &*found;
  }

  /// A tensor or a temporary, or null.
  const Tensor* find_array(std::string_view name) const {
    const Tensor* tensor = find_named(tensors, name);
    return tensor != nullptr ? tensor : find_named(temporaries, name);
  }

  /// The size of `k` or `k/32`, in terms of `sizes`.
  Index extent_of(const Index& index) const {
    const Index& own = find_named(indices, index.name)->extent;
    return {own.name, own.divisor * index.divisor};
  }

  /// Whether a subscript or a statement's condition reads the array. A kernel may do that at any
  /// time.
  bool steers(std::string_view name) const {
    const auto reads_it = [&](const Node& root) {
      return find_node(root, [&](const Node& node) { return node.name == name; }) != nullptr;
    };
    const auto is_steered = [&](const Node& node) {
      return node.kind == Kind::Access && std::ranges::any_of(node.operands, reads_it);
    };
    return std::ranges::any_of(statements, [&](const Statement& one) {
      return is_steered(one.target) || find_node(one.value, is_steered) != nullptr ||
             (one.condition && reads_it(*one.condition));
    });
  }

  /// Whether a node reduces over an index of `space`, once for each value of an index beyond it. In
  /// a chain, each workgroup with a part of a row may then read the whole row again.
  static bool repeats_rows(const Node& node, const std::vector<Index>& space) {
    const auto is_own = [&](const std::string& name) { return find_named(space, name) != nullptr; };
    return std::ranges::any_of(node.over, is_own) &&
           !std::ranges::all_of(free_indices(node), is_own);
  }

  /// Whether a caller may pass the same memory for both. The input must only ever be read at the
  /// output's own subscripts, and for no output that has other indices, unless it has fewer.
  bool may_share(const Tensor& output, const Tensor& input) const {
    const Statement* own = definition(output.name);
    if (!output.is_output || input.is_output || !own->is_plain || output.indices != input.indices ||
        bit_size(output.type) != bit_size(input.type))
      return false;
    std::map<std::string, const std::vector<Index>*> tainted{{input.name, &own->space}};
    const auto is_tainted = [&](const Node& node) { return tainted.contains(node.name); };
    bool is_safe = true;
    for (const Statement& statement : statements) {
      bool reads = false;
      walk_reads(statement, [&](const Node& node) {
        if (const auto found = tainted.find(node.name); found != tainted.end()) {
          reads = true;
          is_safe = is_safe && has_subscripts(node, *found->second) && !steers(node.name);
        }
        if (repeats_rows(node, own->space) && find_node(node, is_tainted) != nullptr)
          is_safe = false;
      });
      if (!reads)
        continue;
      tainted.emplace(statement.target.name, &statement.space);
      is_safe = is_safe && (find_named(tensors, statement.target.name) == nullptr ||
                            statement.space.size() < own->space.size() ||
                            std::ranges::is_permutation(statement.space, own->space));
    }
    return is_safe;
  }

  [[noreturn]] void refuse_at(const Node& node, std::string_view cause) const {
    formula::refuse_at(text, node.position, cause);
  }

  std::string text; ///< an einsum string is written out
  std::vector<Statement> statements;
  // Each in order of appearance, a statement's right side coming before its left. Indices and sizes
  // differ: there the left side comes first.
  std::vector<Tensor> tensors;
  std::vector<Tensor> temporaries; ///< `type` is that of the statement's value
  std::vector<Scalar> scalars;
  std::vector<NamedIndex> indices; ///< with the names that only shapes have
  std::vector<Size> sizes;
  std::vector<AddedFunction> functions; ///< as the header lists them
  bool dense = false;                   ///< promised: no tensor has a gap between its rows
  bool flush_subnormals = false;        ///< a sum may read a subnormal f16 as zero
  bool narrow_sums = false; ///< a whole sum may keep as few bits as its instruction does
};

} // namespace wavesmith::formula
