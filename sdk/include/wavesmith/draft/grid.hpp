// Which hardware coordinates and LDS buffers belong to which kernel, and which tile to which
// workgroup.
#pragma once

#include <wavesmith/draft/expected.hpp>

namespace wavesmith {

/// The Workgroup coordinates that a kernel's operations depend on.
inline std::vector<Coord> workgroups_of(Op kernel) {
  const Graph graph(kernel.context());
  if (graph.root().body().ops().size() == 1)
    return graph.coordinates("Workgroup");
  std::set<Expr> seen;
  std::vector<Coord> found;
  for (const Op op : kernel.descendants())
    visit_exprs(op.attributes(), [&](Expr expr) {
      if (seen.insert(expr).second)
        for (const Coord workgroup : of_kind(references(follow_edges(expr)), "Workgroup"))
          add_once(found, workgroup);
    });
  return found;
}

/// Workgroups are dealt to the dies in turn. This gives each die one unbroken run of numbers.
inline Expr in_runs(Expr workgroup, Expr count) {
  const int64_t dies = Target(Graph(count.context()))["dies"].integer_or(1);
  const Expr die = workgroup % dies;
  return die * (count / dies) + minimum(die, count % dies) + workgroup / dies;
}

/// Bands are about as high as what a die runs at once is wide, and all about equally high. Each
/// further band reads all of the columns' operand again.
inline int64_t band_for(std::optional<int64_t> rows) {
  constexpr int64_t usual = 4;
  constexpr int64_t highest = 8;
  return rows
             ? ceil_div(std::max<int64_t>(*rows, 1), ceil_div(std::max<int64_t>(*rows, 1), highest))
             : usual;
}

/// Defines `indices` by `number`, which goes down a band of rows before it moves to the next
/// column. Those are the last two. A `band` of 0 chooses.
inline void number_in_bands(std::vector<Coord> indices, Coord number, int64_t band) {
  const Graph graph(number.context());
  const Coord row = indices[indices.size() - 2];
  const Coord column = indices.back();
  band = band != 0 ? band : band_for(expected_size(row));
  const auto bounded = [](Expr value) { return within(value, 0, UINT32_MAX); };
  Coord in_matrix = number;
  if (indices.size() > 2) {
    indices.pop_back();
    indices.back() = in_matrix =
        graph.add_dimension("tile_in_matrix", bounded(row.size() * column.size()));
    graph.add_edge("Flatten", indices, {number});
  }
  const Expr length = bounded(maximum(minimum(row.size(), band) * column.size(), 1));
  const Coord stripe = graph.add_dimension("band", ceil_div(row.size(), band));
  const Coord place = graph.add_dimension("place_in_band", length);
  graph.add_edge("Flatten", {stripe, place}, {in_matrix});
  const Expr top = stripe * band;
  // Only the last band can be lower, so that every divisor is known at launch.
  const Expr is_whole = less(stripe, row.size() / band);
  const Expr rest = maximum(row.size() % band, 1);
  const auto define = [&](Coord index, Expr value) {
    graph.add_edge("Map", {index},
                   {within(value, 0, std::max<int64_t>(index.size().facts().max - 1, 0))});
  };
  define(column, select(is_whole, place / band, place / rest));
  define(row, top + place - column * select(is_whole, rest.like(band), rest));
}

inline std::vector<Coord> buffers_of(Op kernel) {
  std::vector<Coord> found;
  for (const Op op : kernel.descendants())
    if (const Coord lds = op.connection("lds"))
      add_once(found, lds);
  return found;
}

/// Once LDS is allocated.
inline int64_t lds_taken_by(Op kernel) {
  int64_t end = 0;
  for (const Coord lds : buffers_of(kernel))
    end = std::max(end, lds.get("address").integer_or(0) + lds_bytes(lds));
  return end;
}

/// Without those that are first used after `loop`, which can take over the room of the others.
inline std::vector<Coord> buffers_up_to(Op loop) {
  const Op kernel = enclosing(loop, "Kernel");
  const Op last = with_descendants(enclosing(loop, "ForLoop") ? top_in(kernel, loop) : loop).back();
  std::vector<Coord> found;
  for (const Op op : kernel.descendants()) {
    if (const Coord lds = op.connection("lds"))
      add_once(found, lds);
    if (op == last)
      break;
  }
  return found;
}

} // namespace wavesmith
