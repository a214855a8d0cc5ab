#include "lanes.hpp"

#include <wavesmith/variables.hpp>

namespace wavesmith {

namespace {

Expr as_index(Coord tile) { return within(convert(WS_I64, tile), 0, INT32_MAX); }

} // namespace

Coord Lanes::add_register() const {
  return graph_.add_coordinate("WaveTile", "search", {{"type", "i32"}, {"dims", Axes()}});
}

Expr Lanes::keep(Expr value) const {
  const Coord tile = add_register();
  insert_before(anchor_,
                add_assign(anchor_.region(), tile, convert(WS_I32, within(value, 0, INT32_MAX))));
  return as_index(tile);
}

Expr Lanes::shuffled(Expr kept, int64_t flip) const {
  const Coord other = add_register();
  insert_before(anchor_, anchor_.region()
                             .add("Shuffle", {{"flip", flip}})
                             .connect("result", other)
                             .connect("source", references(kept).front()));
  return as_index(other);
}

Coord Lanes::combine(ws_opcode how, Expr value) const {
  value = keep(value);
  for (int64_t flip = 1; flip < lane().static_size(); flip *= 2)
    value = keep(make_expr(how, {value, shuffled(value, flip)}));
  return compute_before(anchor_, "found", make_expr(WS_UNIFORM, {value}));
}

/// After each round, `total` is the sum of an aligned group of lanes.
Expr Lanes::running_sum(Expr value) const {
  Expr total = keep(value);
  Expr running = total;
  for (int64_t flip = 1; flip < lane().static_size(); flip *= 2) {
    const Expr other = shuffled(total, flip);
    running = keep(running + select(equal(lane() / flip % 2, 1), other, other.like(0)));
    total = keep(total + other);
  }
  return running;
}

} // namespace wavesmith
