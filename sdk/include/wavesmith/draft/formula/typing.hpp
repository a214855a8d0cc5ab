// The type that each node of a formula is evaluated in.
#pragma once

#include <wavesmith/draft/formula/syntax.hpp>

#include <map>

namespace wavesmith::formula {

/// What arithmetic on a storage type is done in.
constexpr ws_type widened(ws_type type) {
  return bit_size(type) == 64 ? type : is_float(type) ? ws_type{WS_F32} : ws_type{WS_I32};
}

/// In arithmetic, a bool is the i32 0 or 1.
constexpr ws_type wider(ws_type a, ws_type b) {
  for (const ws_type type : {WS_F64, WS_F32, WS_I64})
    if (a == type || b == type)
      return type;
  return WS_I32;
}

/// What an operand is converted to. As a bool, a number is true unless it is 0.
inline ws_type operand_type(const Node& node, size_t operand) {
  if (is_comparison(node.kind))
    return wider(node.operands[0].type, node.operands[1].type);
  if (node.kind == Kind::Access)
    return WS_I64;
  if (gives_bool(node.kind) || (node.kind == Kind::Where && operand == 0) ||
      (is_reduction(node.kind) && operand == 1))
    return WS_BOOL;
  if (node.kind == Kind::Cast || node.kind == Kind::ArgMax)
    return wider(node.operands[operand].type, WS_I32);
  return node.type;
}

/// The exponent of a Power that is repeated multiplication: a small whole number in the text.
inline std::optional<int> whole_exponent(const Node& power) {
  constexpr double largest = 64;
  const Node& exponent = power.operands[1];
  const bool is_whole = exponent.kind == Kind::Literal && exponent.literal <= largest &&
                        exponent.literal == static_cast<int>(exponent.literal);
  return is_whole ? std::optional(static_cast<int>(exponent.literal)) : std::nullopt;
}

class Typing {
public:
  /// A statement of constants alone has nothing to take a type from, and is f64 if `has_f64`.
  Typing(std::string_view text, bool has_f64) : text_(text), has_f64_(has_f64) {}

  void declare(const std::string& name, ws_type type) {
    stored_[name] = types_[name] = widened(type);
  }

  /// Statements must come in their order.
  void settle(Statement& statement) {
    Node& value = statement.value;
    infer(value);
    if (statement.condition)
      infer(*statement.condition);
    settle_subscripts(statement.target);
    if (is_constant(value) && is_float(value.type))
      set_all(value, has_f64_ ? WS_F64 : WS_F32);
    const std::string& name = statement.target.name;
    if (stored_.contains(name) && is_float(stored_.at(name)))
      check_becomes_float(value);
    statement.target.type = types_[name] = value.type;
    quotients_[name] = quotient_in(value);
  }

private:
  /// Plain arithmetic on numbers, which can be done in any type.
  static bool is_constant(const Node& root) {
    return find_node(root, [](const Node& node) {
             return !node.name.empty() || is_reduction(node.kind) || gives_bool(node.kind) ||
                    node.kind == Kind::Cast || node.kind == Kind::Where;
           }) == nullptr;
  }

  static void set_all(Node& root, ws_type type) {
    walk(root, [&](Node& node) { node.type = type; });
  }

  /// Whether the node itself can be a step or a leaf of exact arithmetic on indices.
  bool suits_indices(const Node& node) const {
    if (node.kind == Kind::Access || node.kind == Kind::Scalar)
      return !is_float(types_.at(node.name));
    return node.kind != Kind::Cast && !is_reduction(node.kind) && !is_real_function(node.kind) &&
           (node.kind != Kind::Power || whole_exponent(node)) &&
           (node.kind != Kind::Literal || !is_float(node.type));
  }

  /// Whether a node or one below it passes `test`. Subscripts do not count.
  template <class Test> static bool has_part(const Node& node, const Test& test) {
    return test(node) ||
           (node.kind != Kind::Access &&
            std::ranges::any_of(node.operands, [&](const Node& x) { return has_part(x, test); }));
  }

  bool is_of_indices(const Node& root) const {
    return !has_part(root, [&](const Node& node) { return !suits_indices(node); });
  }

  /// 1/2 means a half, outside a subscript.
  static bool is_fraction(const Node& node) {
    return node.kind == Kind::Divide && is_constant(node);
  }

  /// Elements count as indices only beside one.
  bool compares_indices(const Node& node) const {
    const auto is_element = [](const Node& part) { return part.kind == Kind::Access; };
    const auto is_index = [](const Node& part) {
      return part.kind == Kind::Index || part.kind == Kind::Size;
    };
    return is_comparison(node.kind) && is_of_indices(node) && !has_part(node, is_fraction) &&
           (!has_part(node, is_element) || has_part(node, is_index)) &&
           !std::ranges::all_of(node.operands, is_constant);
  }

  /// Elements, casts, reductions and comparisons of floats keep their own types.
  void make_exact(Node& node) const {
    if (node.kind == Kind::Access || !suits_indices(node) ||
        (is_comparison(node.kind) && !is_of_indices(node))) {
      infer(node);
      if (is_float(node.type))
        refuse_at(text_, node.position, "a subscript must be an integer; i32(x) rounds a float");
      return;
    }
    node.type = gives_bool(node.kind) ? WS_BOOL : WS_I64;
    for (Node& operand : node.operands)
      make_exact(operand);
  }

  void settle_subscripts(Node& access) const {
    for (Node& subscript : access.operands)
      make_exact(subscript);
  }

  void infer(Node& node) const {
    if (node.kind == Kind::Access || node.kind == Kind::Scalar) {
      node.type = types_.at(node.name);
      return settle_subscripts(node);
    }
    if (compares_indices(node))
      return make_exact(node);
    for (Node& operand : node.operands)
      infer(operand);
    if (is_stochastic(node) && operand_type(node, 1) != WS_I32)
      refuse_at(text_, node.operands[1].position, "a seed must be an integer of up to 32 bits");
    node.type = result_type(node);
    take_operands(node);
    if (node.kind == Kind::Sum || node.kind == Kind::Mean)
      widen_product(node.operands[0]);
  }

  static ws_type result_type(const Node& node) {
    if (gives_bool(node.kind))
      return WS_BOOL;
    if (node.kind == Kind::Cast || node.kind == Kind::ArgMax)
      return node.kind == Kind::Cast ? widened(node.cast) : ws_type{WS_I32};
    ws_type type = node.type;
    for (size_t i = 0; i < node.operands.size(); ++i)
      if (operand_type(node, i) != WS_BOOL)
        type = wider(type, node.operands[i].type);
    const bool is_real = is_real_function(node.kind) || node.kind == Kind::Mean ||
                         is_fraction(node) || (node.kind == Kind::Power && !whole_exponent(node));
    return is_real ? wider(type, WS_F32) : type;
  }

  /// Constants take the type of the float operation that they meet.
  void take_operands(Node& node) const {
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const ws_type type = node.kind == Kind::Cast && i == 0 ? node.type : operand_type(node, i);
      if (!is_float(type))
        continue;
      if (is_constant(node.operands[i]))
        set_all(node.operands[i], type);
      check_becomes_float(node.operands[i]);
    }
  }

  /// The factors of a sum's product have no order, so no two of them meet in a narrower type.
  void widen_product(Node& node) const {
    if (!is_product(node) || !is_float(node.type))
      return;
    take_operands(node);
    if (Node& left = node.operands[0]; is_product(left) && !left.is_bracketed) {
      left.type = node.type;
      widen_product(left);
    }
  }

  /// A `/` between integers that an integer value comes from, or null.
  const Node* quotient_in(const Node& node) const {
    if (node.type != WS_I32 || node.kind == Kind::Cast || node.kind == Kind::ArgMax)
      return nullptr;
    if (node.kind == Kind::Divide)
      return &node;
    if (quotients_.contains(node.name))
      return quotients_.at(node.name);
    for (size_t i = 0; i < node.operands.size(); ++i)
      if (const Node* quotient = quotient_in(node.operands[i]);
          quotient != nullptr && operand_type(node, i) != WS_BOOL)
        return quotient;
    return nullptr;
  }

  /// C would round such a quotient, and Python would not.
  void check_becomes_float(const Node& node) const {
    if (const Node* quotient = quotient_in(node))
      refuse_at(text_, quotient->position,
                "this divides integers, and the quotient then becomes a float; write // to round "
                "it down, or make an operand a float, as in x / 127.0 or 1.0 * x / y");
  }

  std::string_view text_;
  bool has_f64_;
  std::map<std::string, ws_type> stored_;
  std::map<std::string, ws_type> types_; ///< an output's is its value's, once that is settled
  std::map<std::string, const Node*> quotients_;
};

} // namespace wavesmith::formula
