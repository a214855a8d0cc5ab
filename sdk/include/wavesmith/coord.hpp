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
  bool is(std::string_view other) const { return kind() == other; }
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

  bool is_register() const { return is_register(kind()); }
  bool is_storage() const {
    const std::string_view own = kind();
    return is_register(own) || own == "LDS" || own == "Tensor";
  }

private:
  static bool is_register(std::string_view kind) {
    return kind == "WaveTile" || kind == "MacroTile" || kind == "Variable";
  }
};

inline std::vector<Coord> Edge::outputs() const {
  return detail::wrap<Coord>(context(), call<&ws_api::edge_outputs>());
}

/// The coordinate that `expr` is a plain reference to, or an empty one.
inline Coord coordinate_of(Expr expr) { return {expr.context(), expr.node().coordinate}; }

/// A list of plain references, such as a tile's `dims`.
inline std::vector<Coord> coordinates_of(Value list) {
  const std::vector<Expr> items = list.exprs();
  std::vector<Coord> result(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    result[i] = coordinate_of(items[i]);
    if (!result[i])
      fail("expected a coordinate, but found {}", items[i].text());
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
