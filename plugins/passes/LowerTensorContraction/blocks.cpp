#include "blocks.hpp"

#include <wavesmith/draft/fetching.hpp>

namespace wavesmith::lowering {

void Blocks::shrink(Op load, Coord depth, int64_t longest) {
  const Graph graph(load.context());
  const Coord tile = load.connection("tile");
  for (const Coord axis : axes_of(tile)) {
    const int64_t length = std::gcd(std::gcd(block_length(load, axis), axis.static_size()),
                                    axis == depth ? longest : 0);
    if (length == 1)
      continue;
    Coord& blocks = axes_[{axis, length}];
    if (!blocks && length < axis.static_size())
      blocks = graph.add_dimension(stem(axis) + "_group", axis.static_size() / length);
    const Expr start = blocks ? blocks * length : graph.integer(0);
    std::vector<Expr> index = load.get("index").exprs();
    for (Expr& entry : index)
      entry = with_roots(entry, {{axis, start}});
    load.set("index", index);
    replace_axes({load}, {{axis, blocks}});
  }
}

int64_t Blocks::shortest_along(Coord axis) const {
  int64_t shortest = axis.static_size();
  for (const auto& [whole, blocks] : axes_)
    shortest = whole.first == axis ? std::gcd(shortest, whole.second) : shortest;
  return shortest;
}

Distribution Blocks::with_blocks(Distribution distribution) const {
  for (const auto& [whole, blocks] : axes_)
    if (const auto& [axis, length] = whole; blocks && distribution.layout.contains(axis))
      distribution.layout.emplace(blocks, distribution.layout.at(axis) / length);
  return distribution;
}

} // namespace wavesmith::lowering
