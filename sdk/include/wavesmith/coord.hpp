// The coordinate graph: dimensions and storage, and the edges that relate them.
#pragma once

#include <wavesmith/value.hpp>

namespace wavesmith {

class Coord;

/// Gives its outputs in terms of its inputs. Edges never change: erase one and add another.
class Edge : public Handle<ws_edge> {
public:
  using Handle::Handle;

  std::string_view kind() const { return call<&ws_api::edge_kind>(); }
  std::vector<Coord> outputs() const;
  std::vector<Expr> inputs() const {
    return detail::wrap<Expr>(context(), call<&ws_api::edge_inputs>());
  }
  void erase() const { call<&ws_api::edge_erase>(); }
};

class Coord : public Handle<ws_coord> {
public:
  using Handle::Handle;

  std::string_view kind() const { return call<&ws_api::coord_kind>(); }
  bool is(std::string_view other) const {
    return detail::spells(call<&ws_api::coord_kind>(), other);
  }
  std::string name() const { return call<&ws_api::coord_name>(); }
  void erase() const { call<&ws_api::coord_erase>(); }

  Value get(const char* key) const { return {context(), call<&ws_api::coord_get>(key)}; }
  Coord set(const char* key, const Data& data) const {
    call<&ws_api::coord_set>(key, data.make(context()).raw());
    return *this;
  }
  Value attributes() const { return {context(), call<&ws_api::coord_attributes>()}; }

  Edge definition() const { return {context(), call<&ws_api::coord_definition>()}; }
  std::vector<Edge> uses() const {
    return detail::wrap<Edge>(context(), call<&ws_api::coord_uses>());
  }

  /// A dimension's index, or the contents of storage.
  operator Expr() const { return {context(), call<&ws_api::expr_reference>()}; }

  /// Of storage: its element type.
  ws_type type() const { return get("type").type(); }
  /// Of a dimension: its index lies in [0, size).
  Expr size() const { return get("size").expr(); }
  int64_t static_size() const {
    const ws_value_node& given = get("size").node();
    if (given.kind == WS_VALUE_INTEGER)
      return given.scalar.integer;
    if (const auto constant = size().constant())
      return *constant;
    fail("the size of %{} must be a constant, but is {}", name(), size().text());
  }

  bool is_register() const { return is_register(call<&ws_api::coord_kind>()); }
  bool is_storage() const {
    const char* own = call<&ws_api::coord_kind>();
    return is_register(own) || detail::spells(own, "LDS") || detail::spells(own, "Tensor");
  }

private:
  static bool is_register(const char* kind) {
    return detail::spells(kind, "WaveTile") || detail::spells(kind, "MacroTile") ||
           detail::spells(kind, "Variable");
  }
};

inline std::vector<Coord> Edge::outputs() const {
  return detail::wrap<Coord>(context(), call<&ws_api::edge_outputs>());
}

/// The coordinate that `expr` is a plain reference to, or an empty one.
inline Coord coordinate_of(Expr expr) { return {expr.context(), expr.node().coordinate}; }

/// A list of plain references, such as a tile's `dims`.
inline std::vector<Coord> coordinates_of(Value list) {
  if (!list)
    return {};
  const ws_value_node& node = list.node();
  if (node.kind != WS_VALUE_LIST)
    fail("expected a list");
  std::vector<Coord> result(node.count);
  for (size_t i = 0; i < node.count; ++i) {
    const Expr item = Value(list.context(), node.items[i]).expr();
    result[i] = coordinate_of(item);
    if (!result[i])
      fail("expected a coordinate, but found {}", item.text());
  }
  return result;
}

/// Each coordinate that an expression mentions, once, from left to right.
inline std::vector<Coord> references(Expr expr) {
  return detail::wrap<Coord>(expr.context(),
                             detail::call<&ws_api::expr_references>(expr.context(), expr.raw()));
}

/// The expression with every dimension that an edge defines replaced by its definition.
inline Expr follow_edges(Expr expr) {
  return {expr.context(), detail::call<&ws_api::expr_resolve>(expr.context(), ws_op{}, expr.raw())};
}

} // namespace wavesmith
