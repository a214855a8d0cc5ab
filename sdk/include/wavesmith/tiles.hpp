// Which elements of a WaveTile an operation touches.
//
// In each lane a WaveTile is an array over its `dims`, the last varying fastest. An operation fixes
// some of those dimensions in its `at` table, and covers every value of the others.
#pragma once

#include <wavesmith/graph.hpp>

#include <algorithm>

namespace wavesmith {

/// Values for root dimensions.
using Bindings = std::vector<std::pair<Coord, Expr>>;

inline Bindings bindings_of(Op op) {
  const auto entries = op.get("at").entries();
  Bindings bindings;
  bindings.reserve(entries.size());
  for (const auto& [name, value] : entries)
    bindings.emplace_back(Coord(op.context(), detail::call<&ws_api::coord_find>(
                                                  op.context(), detail::c_string(name))),
                          value.expr());
  return bindings;
}

inline void set_bindings(Op op, const Bindings& bindings) {
  if (bindings.empty())
    return op.unset("at");
  std::vector<std::string> names(bindings.size(), "%");
  std::vector<const char*> keys(bindings.size());
  std::vector<ws_value> items(bindings.size());
  for (size_t i = 0; i < bindings.size(); ++i) {
    keys[i] = names[i].append(bindings[i].first.name()).c_str();
    items[i] = Data(bindings[i].second).make(op.context()).raw();
  }
  const ws_value_node table{
      .kind = WS_VALUE_TABLE, .count = items.size(), .items = items.data(), .keys = keys.data()};
  op.set("at", Value(op.context(), detail::call<&ws_api::value_make>(op.context(), &table)));
}

inline Substitution as_substitution(const Bindings& bindings) {
  return {bindings.begin(), bindings.end()};
}

inline std::vector<Coord> dims_of(Coord tile) { return coordinates_of(tile.get("dims")); }

inline int64_t element_count(const std::vector<Coord>& dims) {
  int64_t count = 1;
  for (const Coord dim : dims)
    count *= dim.static_size();
  return count;
}

/// The value of each dimension at one position of an array over them.
inline Bindings element_at(const std::vector<Coord>& dims, int64_t position) {
  Bindings bindings(dims.size());
  for (size_t i = dims.size(); i-- > 0;) {
    const int64_t size = dims[i].static_size();
    bindings[i] = {dims[i], Graph(dims[i].context()).integer(position % size)};
    position /= size;
  }
  return bindings;
}

/// Whether a loop around `op` counts over `dimension`.
inline bool is_counted(Op op, Coord dimension) {
  for (Op outer = op.parent(); outer; outer = outer.parent())
    if (outer.is("ForLoop") && outer.connection("counter") == dimension)
      return true;
  return false;
}

/// Those of `dims` that neither `at` nor a loop fixes, so that `op` covers all their values.
inline std::vector<Coord> open_dims(Op op, std::vector<Coord> dims) {
  const Value at = op.get("at");
  std::erase_if(dims,
                [&](Coord dim) { return (at && at["%" + dim.name()]) || is_counted(op, dim); });
  return dims;
}

/// The position in `tile` that `op` touches, in terms of the dimensions that it leaves open.
inline Expr position_in(Op op, Coord tile) {
  Expr position = Graph(op.context()).integer(0);
  for (const Coord dim : dims_of(tile))
    position = position * dim.size() + dim;
  return op.resolve(position);
}

/// The trailing dimensions of `tile` that make up one matrix operand of `elements` per lane.
inline std::vector<Coord> operand_dims(Coord tile, int64_t elements) {
  const std::vector<Coord> dims = dims_of(tile);
  auto first = dims.end();
  int64_t count = 1;
  while (count < elements && first != dims.begin())
    count *= (--first)->static_size();
  if (count != elements)
    fail("the last dims of %{} must hold exactly the {} elements of one matrix operand",
         tile.name(), elements);
  return {first, dims.end()};
}

inline bool is_global_access(Op op) {
  return op.is("LoadTiled") || op.is("StoreTiled") || op.is("LoadTileDirect2LDS");
}

inline bool is_lds_access(Op op) { return op.is("LoadLDSTile") || op.is("StoreLDSTile"); }

inline bool is_access(Op op) { return is_global_access(op) || is_lds_access(op); }

/// Whether a global access is promised never to pass the tensor's size along an axis.
inline bool is_inside(Op access, size_t axis) {
  const std::vector<Value> flags = access.get("inside").items();
  return axis < flags.size() && flags[axis].boolean();
}

inline void set_inside(Op access, size_t axis) {
  std::vector<bool> flags(access.get("index").items().size());
  for (size_t i = 0; i < flags.size(); ++i)
    flags[i] = i == axis || is_inside(access, i);
  access.set("inside", flags);
}

/// The size in bytes of `count` elements, rounded down.
inline int64_t bytes_of(ws_type type, int64_t count) { return count * bit_size(type) / 8; }

/// Of all the slots of an LDS buffer.
inline int64_t lds_bytes(Coord lds) {
  return bytes_of(lds.type(), lds.get("size").integer() * lds.get("slots").integer_or(1));
}

} // namespace wavesmith
