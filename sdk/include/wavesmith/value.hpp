// Values: the attributes of nodes, and options, target data and reports.
#pragma once

#include <wavesmith/expr.hpp>

#include <concepts>

namespace wavesmith {

/// An immutable value that the host holds. An absent attribute or key gives an empty one.
class Value : public Handle<ws_value> {
public:
  using Handle::Handle;

  const ws_value_node& node() const { return *call<&ws_api::value_node>(); }
  ws_value_kind kind() const { return node().kind; }

  bool boolean() const { return as(WS_VALUE_BOOL, "true or false").scalar.integer != 0; }
  int64_t integer() const { return as(WS_VALUE_INTEGER, "a whole number").scalar.integer; }
  double real() const { return as(WS_VALUE_REAL, "a real number").scalar.real; }
  std::string_view string() const { return as(WS_VALUE_STRING, "a string").string; }
  bool boolean_or(bool fallback) const { return *this ? boolean() : fallback; }
  int64_t integer_or(int64_t fallback) const { return *this ? integer() : fallback; }

  /// A string that names a type.
  ws_type type() const {
    if (const auto found = find_type(string()))
      return *found;
    fail("\"{}\" is not a type", string());
  }

  /// Plain numbers and bools count as literals.
  Expr expr() const {
    const ws_value_node& self = node();
    switch (self.kind) {
    case WS_VALUE_EXPR: return {context(), self.expr};
    case WS_VALUE_BOOL: return literal(WS_BOOL, self.scalar);
    case WS_VALUE_INTEGER: return literal(WS_I64, self.scalar);
    case WS_VALUE_REAL: return literal(WS_F64, self.scalar);
    default: fail("expected an expression");
    }
  }

  /// The items of a list. An empty value has none.
  std::vector<Value> items() const {
    return *this ? detail::wrap<Value>(context(), as(WS_VALUE_LIST, "a list"))
                 : std::vector<Value>{};
  }
  std::vector<Expr> exprs() const { return each(&Value::expr); }
  std::vector<int64_t> integers() const { return each(&Value::integer); }
  std::vector<std::string_view> strings() const { return each(&Value::string); }

  /// The entries of a table, whose keys end in a zero byte. An empty value has none.
  std::vector<std::pair<std::string_view, Value>> entries() const {
    std::vector<std::pair<std::string_view, Value>> result;
    if (*this) {
      const ws_value_node& table = as(WS_VALUE_TABLE, "a table");
      result.reserve(table.count);
      for (size_t i = 0; i < table.count; ++i)
        result.emplace_back(table.keys[i], Value(context(), table.items[i]));
    }
    return result;
  }

  Value operator[](std::string_view key) const {
    if (*this) {
      const ws_value_node& table = as(WS_VALUE_TABLE, "a table");
      for (size_t i = 0; i < table.count; ++i)
        if (detail::spells(table.keys[i], key))
          return {context(), table.items[i]};
    }
    return {context(), {}};
  }

private:
  const ws_value_node& as(ws_value_kind kind, const char* expected) const {
    const ws_value_node* self = *this ? &node() : nullptr;
    if (self == nullptr || self->kind != kind)
      fail_to_be(expected);
    return *self;
  }
  [[noreturn]] [[gnu::noinline]] void fail_to_be(const char* expected) const {
    fail("expected {}{}", expected, *this ? "" : ", but the value is missing");
  }
  Expr literal(ws_type type, ws_scalar scalar) const {
    return {context(), detail::call<&ws_api::expr_literal>(context(), type, scalar)};
  }
  template <class Item> std::vector<Item> each(Item (Value::*read)() const) const {
    std::vector<Item> result;
    if (*this) {
      const ws_value_node& list = as(WS_VALUE_LIST, "a list");
      result.reserve(list.count);
      for (size_t i = 0; i < list.count; ++i)
        result.push_back((Value(context(), list.items[i]).*read)());
    }
    return result;
  }
};

class Data;
using Fields = std::vector<std::pair<std::string, Data>>;

/// Whatever can become a value, so that callers write `op.set("width", 4)`.
class Data {
public:
  Data(Value value) : existing_(value) {}
  Data(bool value) : node_({.kind = WS_VALUE_BOOL, .scalar = {.integer = value ? 1 : 0}}) {}
  template <std::integral Integer>
  Data(Integer value)
      : node_({.kind = WS_VALUE_INTEGER, .scalar = {.integer = static_cast<int64_t>(value)}}) {}
  Data(double value) : node_({.kind = WS_VALUE_REAL, .scalar = {.real = value}}) {}
  template <std::convertible_to<std::string_view> Text>
  Data(const Text& text) : node_({.kind = WS_VALUE_STRING}), string_(text) {}
  template <std::convertible_to<Expr> Source>
  Data(const Source& source) : node_({.kind = WS_VALUE_EXPR, .expr = Expr(source).raw()}) {}
  template <class Item> Data(const std::vector<Item>& items) : node_({.kind = WS_VALUE_LIST}) {
    items_.reserve(items.size());
    for (const auto& item : items)
      items_.emplace_back(item);
  }
  Data(const Fields& fields) : node_({.kind = WS_VALUE_TABLE}) {
    keys_.reserve(fields.size());
    items_.reserve(fields.size());
    for (const auto& [key, item] : fields) {
      keys_.push_back(key);
      items_.push_back(item);
    }
  }

  Value make(ws_context* context) const {
    if (existing_)
      return *existing_;
    if (node_.kind != WS_VALUE_STRING && items_.empty())
      return {context, detail::call<&ws_api::value_make>(context, &node_)};
    std::vector<ws_value> items(items_.size());
    for (size_t i = 0; i < items.size(); ++i)
      items[i] = items_[i].make(context).raw();
    std::vector<const char*> keys(keys_.size());
    for (size_t i = 0; i < keys.size(); ++i)
      keys[i] = keys_[i].c_str();
    ws_value_node node = node_;
    node.string = string_.c_str();
    node.count = items.size();
    node.items = items.data();
    node.keys = keys.data();
    return {context, detail::call<&ws_api::value_make>(context, &node)};
  }

private:
  std::optional<Value> existing_;
  ws_value_node node_{};
  std::string string_;
  std::vector<Data> items_;
  std::vector<std::string> keys_;
};

/// Calls `visit(Expr)` on each expression in a value, at any depth.
template <class Visit> void visit_exprs(Value value, const Visit& visit) {
  const ws_value_node& node = value.node();
  if (node.kind == WS_VALUE_EXPR)
    visit(Expr(value.context(), node.expr));
  for (size_t i = 0; i < node.count; ++i)
    visit_exprs(Value(value.context(), node.items[i]), visit);
}

/// The value with each expression passed through `change`; the same handle if none changed.
template <class Change> Value map_exprs(Value value, const Change& change) {
  ws_value_node node = value.node();
  bool changed = false;
  if (node.kind == WS_VALUE_EXPR) {
    const Expr old(value.context(), node.expr);
    node.expr = change(old).raw();
    changed = node.expr.id != old.raw().id;
  }
  std::vector<ws_value> items;
  for (size_t i = 0; i < node.count; ++i) {
    const ws_value item = map_exprs(Value(value.context(), node.items[i]), change).raw();
    if (item.id != node.items[i].id && !std::exchange(changed, true))
      items.assign(node.items, node.items + node.count);
    if (changed)
      items[i] = item;
  }
  node.items = items.data();
  return changed ? Value(value.context(), detail::call<&ws_api::value_make>(value.context(), &node))
                 : value;
}

} // namespace wavesmith
