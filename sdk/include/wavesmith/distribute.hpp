// Spreading a kernel's MacroTiles over the registers of its lanes.
#pragma once

#include <wavesmith/rewire.hpp>
#include <wavesmith/target.hpp>

namespace wavesmith {

/// A kernel's Wavefront or Lane coordinate, made on first use.
inline Coord hardware_index(Graph graph, const char* kind, const std::string& name, int64_t size) {
  for (const Coord known : graph.coordinates(kind))
    if (known.static_size() == size)
      return known;
  return graph.add_dimension(name, size, kind);
}

inline Coord wave_of(Op kernel) {
  return hardware_index(Graph(kernel.context()), "Wavefront", "wave",
                        kernel.get("waves").integer());
}

inline Coord lane_of(Graph graph) {
  return hardware_index(graph, "Lane", "lane", Target(graph).wave_size());
}

inline std::vector<Coord> axes_of(Coord tile) { return coordinates_of(tile.get("axes")); }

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

/// Distributes every MacroTile that is left in a kernel.
inline void distribute_tiles(Op kernel, const Distribution& distribution) {
  for (const Op op : kernel.descendants())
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
  const int64_t threads = wave.static_size() * lane.static_size();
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

} // namespace wavesmith
