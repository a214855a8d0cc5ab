// Arrays through which one kernel hands values to a later one.
#pragma once

#include <wavesmith/draft/formula/parameters.hpp>
#include <wavesmith/tiles.hpp>

namespace wavesmith {

/// Makes room at the end of the workspace for an array whose rows start on a whole vector.
inline Coord add_workspace_array(Graph graph, const std::string& name, ws_type type,
                                 const std::vector<Expr>& sizes) {
  using formula::workspace_alignment;
  const int64_t vector = group_size(type, workspace_alignment);
  std::vector<Expr> strides(sizes.size());
  Expr length = graph.integer(sizes.empty() ? vector : 1);
  for (size_t axis = sizes.size(); axis-- > 0;) {
    strides[axis] = length;
    length =
        length * (axis + 1 == sizes.size() ? ceil_div(sizes[axis], vector) * vector : sizes[axis]);
  }
  Coord base = graph.find(formula::workspace_name);
  if (!base)
    base =
        graph.add_coordinate("Parameter", formula::workspace_name,
                             {{"type", "i64"}, {"min", 0}, {"multiple_of", workspace_alignment}});
  const Value used = graph.root().get("workspace_bytes");
  const Expr start = used ? used.expr() : graph.integer(0);
  graph.root().set("workspace_bytes",
                   start + length / group_size(type) * bytes_of(type, group_size(type)));
  return graph.add_coordinate(
      "Tensor", name,
      {{"type", type_name(type)}, {"base", base + start}, {"sizes", sizes}, {"strides", strides}});
}

/// One that holds a whole tile.
inline Coord add_workspace_array(Graph graph, const std::string& name, ws_type type,
                                 const std::vector<Coord>& axes) {
  std::vector<Expr> sizes;
  sizes.reserve(axes.size());
  for (const Coord axis : axes)
    sizes.push_back(axis.size());
  return add_workspace_array(graph, name, type, sizes);
}

inline bool is_in_workspace(Coord tensor) {
  const Coord base = Graph(tensor.context()).find(formula::workspace_name);
  return base && std::ranges::count(references(tensor.get("base").expr()), base) != 0;
}

} // namespace wavesmith
