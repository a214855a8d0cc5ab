// Spreading a kernel's MacroTiles over the registers of its lanes.
#pragma once

#include <wavesmith/rewire.hpp>
#include <wavesmith/target.hpp>

#include <numeric>

namespace wavesmith {

namespace detail {

/// A kernel's Wavefront or Lane coordinate, made on first use.
inline Coord hardware_index(Graph graph, const char* kind, const std::string& name, int64_t size) {
  for (const Coord known : graph.coordinates(kind))
    if (known.static_size() == size)
      return known;
  return graph.add_dimension(name, size, kind);
}

} // namespace detail

inline Coord wave_of(Op kernel) {
  return detail::hardware_index(Graph(kernel.context()), "Wavefront", "wave",
                                kernel.get("waves").integer());
}

inline Coord lane_of(Graph graph) {
  return detail::hardware_index(graph, "Lane", "lane", Target(graph).wave_size());
}

/// The lanes of all the waves in one workgroup.
inline int64_t threads_of(Op kernel) {
  return kernel.get("waves").integer() * Target(Graph(kernel.context())).wave_size();
}

/// What a WaveTile takes of each lane's registers.
inline int64_t bytes_per_lane(Coord tile) {
  return bytes_of(tile.type(), element_count(dims_of(tile)));
}

inline std::vector<Coord> axes_of(Coord tile) { return coordinates_of(tile.get("axes")); }

/// An expression over a WaveTile's axes, in terms of its waves, lanes and dims.
inline Expr laid_out(Coord tile, Expr expr) {
  const std::vector<Coord> axes = axes_of(tile);
  const std::vector<Expr> layout = tile.get("layout").exprs();
  Substitution substitution;
  for (size_t i = 0; i < layout.size(); ++i)
    substitution.emplace_back(axes.at(i), follow_edges(layout[i]));
  return substitute(follow_edges(expr), substitution);
}

/// A laid-out condition, written so that a lane's elements share the right side of each `<`, and
/// differ in a constant.
inline Expr with_shared_bounds(Expr condition, Coord tile) {
  const auto is_dim = [dims = dims_of(tile)](Coord root) { return is_in(dims, root); };
  return BottomUp([&](Expr node) {
    if (node.opcode() != WS_LT || node.operand(0).type() != WS_I64)
      return node;
    Expr own = node.operand(0).like(0);
    for (const Expr term : terms_of(node.operand(0)))
      if (std::ranges::all_of(references(term), is_dim))
        own = own + term;
    return less(own, node.operand(1) - node.operand(0) + own);
  })(condition);
}

/// How many elements of a type the widest access to `memory`, "global" or "lds", takes. One of
/// 6-bit elements is three instructions, and takes as many as one of 4-bit elements.
inline int64_t widest_vector(Graph graph, const char* memory, ws_type type) {
  const int bits = bit_size(type) == 6 ? 4 : bit_size(type);
  return std::max<int64_t>(Target(graph)[memory]["max_access_bytes"].integer() * 8 / bits, 1);
}

/// The axis of a global access's tile along which its elements are neighbours in memory, if any.
inline Coord contiguous_axis(Op access) {
  const std::vector<Expr> index = access.get("index").exprs();
  if (index.empty() || !access.connection("tensor").get("strides").exprs().back().is(1))
    return {};
  const Expr last = follow_edges(index.back());
  for (const Coord axis : axes_of(access.connection("tile")))
    if (mentions(last, axis) && !mentions(last - axis, axis))
      return axis;
  return {};
}

/// The longest vector that one of the global accesses among `ops` could move along `axis`. Tiles
/// with fewer than `least_axes` do not count.
inline int64_t wanted_vector(const std::vector<Op>& ops, Coord axis, size_t least_axes) {
  int64_t vector = 1;
  for (const Op op : ops)
    if (const Coord tile = op.connection("tile");
        is_global_access(op) && axes_of(tile).size() >= least_axes && contiguous_axis(op) == axis)
      vector = std::max(vector, widest_vector(Graph(op.context()), "global", tile.type()));
  return vector;
}

/// Which position along each axis a wave, a lane and a register hold.
struct Distribution {
  std::vector<Coord> dims; ///< of the registers, outermost first
  std::map<Coord, Expr> layout;
};

/// Replaces a MacroTile by a WaveTile that has just the dims which its own axes need.
inline Coord distribute_tile(Coord macro, const Distribution& distribution) {
  std::vector<Expr> layout;
  for (const Coord axis : axes_of(macro)) {
    if (!distribution.layout.contains(axis))
      refuse("the tile %{} runs over %{}, which is not spread over lanes", macro.name(),
             axis.name());
    layout.push_back(distribution.layout.at(axis));
  }
  std::vector<Coord> dims = distribution.dims;
  std::erase_if(dims, [&](Coord dim) {
    return std::ranges::none_of(layout, [&](Expr entry) { return mentions(entry, dim); });
  });
  const std::string name = macro.name();
  const Fields attributes{{"type", macro.get("type")},
                          {"dims", dims},
                          {"axes", macro.get("axes")},
                          {"layout", layout},
                          {"sized_by", "ChooseTiling.tile"}};
  const Coord tile =
      Graph(macro.context())
          .add_coordinate("WaveTile", name.substr(0, name.rfind("_tile")) + "_regs", attributes);
  replace_coordinate(macro, tile);
  return tile;
}

/// The same distribution, with the dims that make up a vector along `axis` last and in order.
inline Distribution in_memory_order(Distribution distribution, Coord axis) {
  const Expr position = distribution.layout.at(axis);
  const auto step = [&](Coord dim) {
    const auto at = [&](int64_t value) {
      return substitute(position, {{dim, position.like(value)}});
    };
    return at(1) - at(0);
  };
  std::vector<Coord>& dims = distribution.dims;
  auto end = dims.end();
  for (int64_t length = 1;; length *= (--end)->static_size()) {
    const auto next = std::find_if(dims.begin(), end, [&](Coord dim) {
      return dim.static_size() > 1 && step(dim).is(length);
    });
    if (next == end)
      return distribution;
    std::rotate(next, next + 1, end);
  }
}

/// Distributes every MacroTile that these operations still use. One that a global access moves
/// gets the order of registers that suits the tensor.
inline void distribute_tiles(const std::vector<Op>& ops, const Distribution& distribution) {
  for (const Op op : ops)
    if (const Coord tile = op.connection("tile"); is_global_access(op) && tile.is("MacroTile"))
      if (const Coord axis = contiguous_axis(op); distribution.layout.contains(axis))
        distribute_tile(tile, in_memory_order(distribution, axis));
  for (const Op op : ops)
    for (const Coord tile : of_kind(storage_of(op), "MacroTile"))
      distribute_tile(tile, distribution);
}

/// The largest vector, up to `widest` elements, with which all threads can cover a tile evenly
/// without one crossing the end of a row. 0 if there is none.
inline int64_t even_vector(int64_t rows, int64_t columns, int64_t threads, int64_t widest) {
  int64_t vector = widest;
  while (vector > 0 && (columns % vector != 0 || rows * columns % (threads * vector) != 0))
    vector /= 2;
  return vector;
}

/// Neighbouring lanes hold neighbouring vectors of the last axis, so their accesses coalesce.
inline Distribution blocked(Op kernel, const std::vector<Coord>& axes, int64_t vector,
                            const std::string& name) {
  const Graph graph(kernel.context());
  const Coord wave = wave_of(kernel);
  const Coord lane = lane_of(graph);
  const int64_t threads = threads_of(kernel);
  const Coord round =
      graph.add_dimension(name + "_round", element_count(axes) / (threads * vector), "Unroll");
  const Coord element = graph.add_dimension(name + "_element", vector, "Unroll");

  Distribution distribution{{round, element}, {}};
  Expr position = (round * threads + wave * lane.size() + lane) * vector + element;
  for (size_t i = axes.size(); i-- > 0;) {
    distribution.layout.emplace(axes[i], position % axes[i].size());
    position = position / axes[i].size();
  }
  return distribution;
}

/// Each lane holds blocks of `rows` vectors, and so has vectors along both axes. Neighbouring lanes
/// go along the columns for one cache line, and then along the rows.
inline Distribution blocked_both_ways(Op kernel, const std::vector<Coord>& axes, int64_t rows,
                                      int64_t vector, const std::string& name) {
  constexpr int64_t vectors_in_a_line = 8;
  const Graph graph(kernel.context());
  const Coord wave = wave_of(kernel);
  const Coord lane = lane_of(graph);
  const int64_t threads = threads_of(kernel);
  const int64_t down = axes[0].static_size() / rows;
  const int64_t across = axes[1].static_size() / vector;
  const int64_t line = std::gcd(across, vectors_in_a_line);
  const Coord round = graph.add_dimension(name + "_round", down * across / threads, "Unroll");
  const Coord row = graph.add_dimension(name + "_row", rows, "Unroll");
  const Coord element = graph.add_dimension(name + "_element", vector, "Unroll");
  const Expr block = round * threads + wave * lane.size() + lane;
  return {{round, row, element},
          {{axes[0], block / line % down * rows + row},
           {axes[1], (block / (line * down) * line + block % line) * vector + element}}};
}

} // namespace wavesmith
