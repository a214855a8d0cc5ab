// Which hardware coordinates and LDS buffers belong to which kernel.
#pragma once

#include <wavesmith/find.hpp>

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

inline std::vector<Coord> buffers_of(Op kernel) {
  std::vector<Coord> found;
  for (const Op op : kernel.descendants())
    if (const Coord lds = op.connection("lds"))
      add_once(found, lds);
  return found;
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
