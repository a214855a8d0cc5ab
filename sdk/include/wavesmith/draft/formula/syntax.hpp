// The syntax tree of a kernel's formula. docs/kernel-files.md describes the language.
#pragma once

#include <wavesmith/error.hpp>
#include <wavesmith/types.hpp>

#include <algorithm>
#include <optional>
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
  Index,  ///< its value
  Size,   ///< of the index that it names
  Access, ///< of a tensor or a temporary; its operands are the subscripts
  Cast,   ///< a second operand is the seed with which it rounds stochastically
  Negate,
  Add,
  Subtract,
  Multiply,
  Divide,      ///< of integers: rounds down, and gives 0 for a divisor of 0
  FloorDivide, ///< the same, and rounds a quotient of floats down too
  Modulo,      ///< a - b * (a // b), and 0 for an integer divisor of 0
  Power,
  Min, ///< Min, Max and Relu pass a NaN on
  Max,
  FMin, ///< FMin and FMax ignore a NaN operand
  FMax,
  Abs,
  Relu,
  Floor,
  Round, ///< a half goes to the even number
  Where, ///< the value that it does not choose has no effect
  // These give floats.
  Gelu,
  Silu,
  Sigmoid,
  Tanh,
  Erf,
  Exp,
  Exp2,
  Log,
  Log2,
  Sin,
  Cos,
  Call, ///< of a function that a plugin adds
  Rsqrt,
  Sqrt,
  // These give bools. `a > b` is read as `b < a`.
  Less,
  LessEqual,
  Equal,
  NotEqual,
  And,
  Or,
  Not,
  // Reductions. The operands are the term, and perhaps the condition under which it counts.
  Sum,
  Mean,
  Largest, ///< Largest and Least pass a NaN on
  Least,
  ArgMax ///< the first of the largest, or the first NaN; -1 if there are no terms
};

constexpr bool is_real_function(Kind kind) { return kind >= Kind::Gelu && kind <= Kind::Sqrt; }
constexpr bool is_comparison(Kind kind) { return kind >= Kind::Less && kind <= Kind::NotEqual; }
constexpr bool gives_bool(Kind kind) { return kind >= Kind::Less && kind <= Kind::Not; }
constexpr bool is_reduction(Kind kind) { return kind >= Kind::Sum; }

struct Node {
  Kind kind = Kind::Literal;
  Position position = 0;
  /// Of its value: bool, i32, i64, f32 or f64. Exact arithmetic on indices is i64. A leaf converts
  /// to this, and each operand to what operand_type() says.
  ws_type type = WS_I32;
  double literal = 0;
  ws_type cast = WS_F32;         ///< Cast: what it rounds to on the way
  std::string name;              ///< Scalar, Index, Size and Access
  std::vector<std::string> over; ///< a reduction's indices, in order of appearance
  std::vector<Node> operands;
  bool is_bracketed = false;
  bool is_input = false;      ///< Access: of a tensor that the caller fills
  bool names_indices = false; ///< a reduction: as in `sum(k: x)`
  std::string function;       ///< Call
};

inline bool is_stochastic(const Node& node) {
  return node.kind == Kind::Cast && node.operands.size() == 2;
}

struct Statement {
  Node target; ///< an Access
  Node value;
  std::optional<Node> condition;
  /// The indices that it runs over: those of the left side, then those of the condition. One with a
  /// divisor goes block by block, and a reduction over it covers that block.
  std::vector<Index> space;
  /// Whether the subscripts are just `space`, so that it writes each element of its target once.
  bool is_plain = false;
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

/// The same for the right side and the condition of a statement.
template <class AnyStatement, class Visit>
void walk_reads(AnyStatement& statement, const Visit& visit) {
  walk(statement.value, visit);
  if (statement.condition)
    walk(*statement.condition, visit);
  for (auto& subscript : statement.target.operands)
    walk(subscript, visit);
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

/// The indices that a node's value depends on, in order of appearance. A reduction over a block
/// depends on which block that is, which is not listed.
inline std::vector<std::string> free_indices(const Node& node) {
  std::vector<std::string> result;
  if (node.kind == Kind::Index)
    result.push_back(node.name);
  for (const Node& operand : node.operands)
    for (const std::string& name : free_indices(operand))
      if (!has(result, name) && !has(node.over, name))
        result.push_back(name);
  return result;
}

/// A subscript of the form `k` or `k/32`.
inline std::optional<Index> plain_index(const Node& subscript) {
  if (subscript.kind == Kind::Index)
    return Index{subscript.name};
  if ((subscript.kind != Kind::Divide && subscript.kind != Kind::FloorDivide) ||
      subscript.operands[0].kind != Kind::Index || subscript.operands[1].kind != Kind::Literal ||
      is_float(subscript.operands[1].type) || subscript.operands[1].literal < 1)
    return std::nullopt;
  return Index{subscript.operands[0].name, static_cast<int64_t>(subscript.operands[1].literal)};
}

/// Whether an access has just these subscripts.
inline bool has_subscripts(const Node& access, const std::vector<Index>& indices) {
  return std::ranges::equal(access.operands, indices, {}, plain_index);
}

/// Null unless the node is a reduction that has one.
inline const Node* condition_of(const Node& node) {
  return is_reduction(node.kind) && node.operands.size() > 1 ? &node.operands[1] : nullptr;
}

/// The zero rule: the node is zero, whatever its tensors hold, if any of these scalars and
/// one-element inputs is zero.
inline std::vector<std::string> zero_guards(const Node& node) {
  if (node.kind == Kind::Scalar || (node.is_input && node.operands.empty()))
    return {node.name};
  if (node.kind == Kind::Sum)
    return zero_guards(node.operands[0]);
  std::vector<std::string> result;
  if (node.kind == Kind::Multiply || node.kind == Kind::Negate)
    for (const Node& operand : node.operands)
      for (const std::string& name : zero_guards(operand))
        if (!has(result, name))
          result.push_back(name);
  return result;
}

/// Whether the node's value changes from one term of `sum` to the next.
inline bool varies_in(const Node& node, const Node& sum) {
  return std::ranges::any_of(free_indices(node),
                             [&](const std::string& index) { return has(sum.over, index); });
}

/// A quotient of floats counts as a product, with the divisor's reciprocal.
inline bool is_product(const Node& node) {
  return node.kind == Kind::Multiply || (node.kind == Kind::Divide && is_float(node.type));
}

} // namespace wavesmith::formula
