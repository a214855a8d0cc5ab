// The type that each node of a formula is evaluated in: i32, f32 or f64.
#pragma once

#include <wavesmith/draft/formula/syntax.hpp>

#include <map>

namespace wavesmith::formula {

class Typing {
public:
  /// A statement of constants alone has nothing to take a type from, and is f64 if `has_f64`.
  Typing(std::string_view text, bool has_f64) : text_(text), has_f64_(has_f64) {}

  void declare(const std::string& name, ws_type type) {
    types_[name] = type == WS_F64 ? WS_F64 : is_float(type) ? WS_F32 : WS_I32;
  }

  /// Statements must come in their order.
  void settle(Statement& statement) {
    Node& value = statement.value;
    infer(value);
    if (is_constant(value) && is_float(value.type))
      set_all(value, has_f64_ ? WS_F64 : WS_F32);
    const std::string& name = statement.target.name;
    if (types_.contains(name) && is_float(types_.at(name)))
      check_becomes_float(value);
    statement.target.type = types_[name] = value.type;
    quotients_[name] = quotient_in(value);
  }

private:
  static ws_type wider(ws_type a, ws_type b) {
    return a == WS_F64 || b == WS_F64 ? WS_F64 : a == WS_F32 || b == WS_F32 ? WS_F32 : WS_I32;
  }

  static bool is_constant(const Node& root) {
    return find_node(root, [](const Node& node) {
             return !node.name.empty() || node.kind == Kind::Sum;
           }) == nullptr;
  }

  static void set_all(Node& root, ws_type type) {
    walk(root, [&](Node& node) { node.type = type; });
  }

  void infer(Node& node) const {
    for (Node& operand : node.operands) {
      infer(operand);
      node.type = wider(node.type, operand.type);
    }
    if (!node.name.empty())
      node.type = types_.at(node.name);
    // 1/2 means a half.
    if ((node.kind >= Kind::Gelu && node.kind <= Kind::Sqrt) ||
        (node.kind == Kind::Divide && is_constant(node)))
      node.type = wider(node.type, WS_F32);
    if (is_float(node.type))
      take_operands(node);
    if (node.kind == Kind::Sum)
      widen_product(node.operands[0]);
  }

  /// Constants take the type of the float operation that they meet.
  void take_operands(Node& node) const {
    for (Node& operand : node.operands) {
      if (is_constant(operand))
        set_all(operand, node.type);
      check_becomes_float(operand);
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
    if (is_float(node.type))
      return nullptr;
    if (node.kind == Kind::Divide)
      return &node;
    if (quotients_.contains(node.name))
      return quotients_.at(node.name);
    for (const Node& operand : node.operands)
      if (const Node* quotient = quotient_in(operand))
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
  std::map<std::string, ws_type> types_; ///< an output's is its value's, once that is settled
  std::map<std::string, const Node*> quotients_;
};

} // namespace wavesmith::formula
