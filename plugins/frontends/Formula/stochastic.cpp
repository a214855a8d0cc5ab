#include "stochastic.hpp"

#include <wavesmith/draft/numeric.hpp>
#include <wavesmith/graph.hpp>

#include <cmath>

namespace wavesmith::frontend {

namespace {

Expr high_bits(Expr word, int dropped) {
  return make_expr(WS_SHR, {word, word.like(dropped)}) & word.like(UINT32_MAX >> dropped);
}

Expr folded(Expr word, int shift) { return make_expr(WS_XOR, {word, high_bits(word, shift)}); }

Expr real(Expr like, double number) {
  return Graph(like.context()).literal(like.type(), {.real = number});
}

/// How far apart the type's numbers lie around `size`. A cast to e8m0 finds the power of two.
Expr step_at(ws_type type, Expr size) {
  if (!is_float(type))
    return size.like(1);
  const Expr normal = maximum(size, real(size, least_normal(type)));
  const Expr nearest = convert(size.type(), convert(WS_E8M0, normal));
  const double last_place = std::ldexp(1, -fraction_bits(type));
  return nearest *
         select(less(normal, nearest), real(size, last_place / 2), real(size, last_place));
}

} // namespace

Expr stirred(Expr state) {
  state = folded(state, 16) * state.like(static_cast<int32_t>(0x85ebca6b));
  state = folded(state, 13) * state.like(static_cast<int32_t>(0xc2b2ae35));
  return folded(state, 16);
}

Expr either_neighbour(ws_type type, Expr x, Expr state) {
  if (type == WS_F64 || type == x.type() || (!is_float(type) && !is_float(x.type())))
    return x;
  if (!is_float(x.type()))
    x = convert(WS_F64, x);
  const Expr size = make_expr(WS_ABS, {x});
  const Expr step = step_at(type, size);
  const Expr steps = size / step;
  const Expr below = make_expr(WS_FLOOR, {steps});
  const Expr noise = convert(x.type(), high_bits(state, 8)) * real(x, 0x1p-24);
  const Expr chosen = select(less(noise, steps - below), below + 1, below);
  return chosen * select(less(x, 0), make_expr(WS_NEG, {step}), step);
}

} // namespace wavesmith::frontend
