// The syntax tree of a kernel's formula. docs/kernel-files.md describes the language.
#pragma once

#include <wavesmith/error.hpp>
#include <wavesmith/types.hpp>

#include <algorithm>
#include <vector>

namespace wavesmith::formula {

/// A byte offset into the formula's text.
using Position = size_t;

/// `k`, or `k/32`: one element for each 32 values of k, so ceil_div(k, 32) in all.
struct Index {
  std::string name;
  int64_t divisor = 1;

  bool operator==(const Index&) const = default;
};

enum class Kind {
  Literal,
  Scalar,
  Access, ///< of a tensor or a temporary
  Negate,
  Add,
  Subtract,
  Multiply,
  Divide,      ///< of integers: rounds down, and gives 0 for a divisor of 0
  FloorDivide, ///< the same, and rounds a quotient of floats down too
  Min,         ///< Min, Max and Relu pass a NaN on
  Max,
  FMin, ///< FMin and FMax ignore a NaN operand
  FMax,
  Abs,
  Relu,
  Gelu,
  Silu,
  Sigmoid,
  Tanh,
  Exp,
  Sqrt,
  Sum
};

struct Node {
  Kind kind = Kind::Literal;
  Position position = 0;
  /// What it is evaluated in: i32, f32 or f64. A leaf's value and each operand convert to this.
  ws_type type = WS_I32;
  double literal = 0;
  std::string name;                ///< Scalar and Access
  std::vector<Index> indices;      ///< Access
  std::vector<std::string> summed; ///< Sum: the indices it runs over, in order of appearance
  std::vector<Node> operands;
  bool is_bracketed = false;
  bool is_input = false;      ///< Access: of a tensor that the caller fills
  bool names_indices = false; ///< Sum: as in `sum(k: x)`
};

struct Statement {
  Node target; ///< an Access
  Node value;
};

/// A refusal that knows which key of the kernel file is at fault.
class KeyError : public Error {
public:
  KeyError(std::string key, const std::string& message, size_t line = 0)
      : Error(WS_REFUSED, message), key_(std::move(key)), line_(line) {}

  const std::string& key() const { return key_; } ///< a dotted path: "types.A"
  size_t line() const { return line_; }           ///< how many lines into the key's value

private:
  std::string key_;
  size_t line_;
};

/// Refuses, showing the line of the formula with a mark under the place.
[[noreturn]] inline void refuse_at(std::string_view text, Position position,
                                   std::string_view cause) {
  const std::string_view before = text.substr(0, position);
  const size_t start = before.rfind('\n') + 1;
  std::string line(text.substr(start, text.find_first_of("\r\n", position) - start));
  std::ranges::replace(line, '\t', ' ');
  throw KeyError("compute",
                 fmt::format("{}\n  {}\n  {}^", cause, line, std::string(position - start, ' ')),
                 std::ranges::count(before, '\n'));
}

/// Calls `visit` on a node and then on all below it, from left to right.
template <class AnyNode, class Visit> void walk(AnyNode& node, const Visit& visit) {
  visit(node);
  for (AnyNode& operand : node.operands)
    walk(operand, visit);
}

/// The first node that passes the test, or null.
template <class Test> const Node* find_node(const Node& root, const Test& test) {
  const Node* found = nullptr;
  walk(root, [&](const Node& node) { found = found == nullptr && test(node) ? &node : found; });
  return found;
}

inline bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// The indices that a node's value depends on, in order of appearance.
inline std::vector<std::string> free_indices(const Node& node) {
  std::vector<std::string> result;
  result.reserve(node.indices.size());
  for (const Index& index : node.indices)
    result.push_back(index.name);
  for (const Node& operand : node.operands)
    for (const std::string& name : free_indices(operand))
      if (!has(result, name) && !has(node.summed, name))
        result.push_back(name);
  return result;
}

/// The zero rule: the node is zero, whatever its tensors hold, if any of these scalars and
/// one-element inputs is zero.
inline std::vector<std::string> zero_guards(const Node& node) {
  if (node.kind == Kind::Scalar || (node.is_input && node.indices.empty()))
    return {node.name};
  std::vector<std::string> result;
  if (node.kind == Kind::Multiply || node.kind == Kind::Negate || node.kind == Kind::Sum)
    for (const Node& operand : node.operands)
      for (const std::string& name : zero_guards(operand))
        if (!has(result, name))
          result.push_back(name);
  return result;
}

/// Whether the node's value changes from one term of `sum` to the next.
inline bool varies_in(const Node& node, const Node& sum) {
  return std::ranges::any_of(free_indices(node),
                             [&](const std::string& index) { return has(sum.summed, index); });
}

/// A quotient of floats counts as a product, with the divisor's reciprocal.
inline bool is_product(const Node& node) {
  return node.kind == Kind::Multiply || (node.kind == Kind::Divide && is_float(node.type));
}

} // namespace wavesmith::formula
