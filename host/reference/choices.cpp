#include "host/reference/choices.hpp"

#include <wavesmith/draft/numeric.hpp>

namespace wavesmith::host {
namespace {

using formula::Kind;

bool holds(Kind kind, double a, double b) {
  switch (kind) {
  case Kind::Less: return a < b;
  case Kind::LessEqual: return a <= b;
  case Kind::Equal: return a == b;
  case Kind::NotEqual: return a != b;
  case Kind::And: return a != 0 && b != 0;
  case Kind::Or: return a != 0 || b != 0;
  default: return a == 0;
  }
}

bool may_differ(Kind kind, double a, double ea, double b, double eb) {
  if (ea == 0 && eb == 0)
    return false;
  if (kind == Kind::And || kind == Kind::Or) {
    const double decisive = kind == Kind::Or ? 1 : 0;
    return (ea != 0 || a != decisive) && (eb != 0 || b != decisive);
  }
  if (kind == Kind::Not || std::isinf(ea + eb))
    return true;
  if (kind == Kind::Equal || kind == Kind::NotEqual)
    return std::fabs(a - b) <= ea + eb;
  return holds(kind, a - ea, b + eb) != holds(kind, a + ea, b - eb);
}

/// How far apart two outcomes are: without end, if they differ and one is no finite number.
double distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b)))
    return 0;
  return std::isfinite(a - b) ? std::fabs(a - b) : infinity;
}

/// The neighbour of `x` that lies further from 0 if `x` is over `noise` of the way there.
double stochastic(ws_type type, double x, double noise) {
  const double size = std::fabs(x);
  if (!std::isfinite(x))
    return x;
  const double step =
      is_float(type)
          ? std::ldexp(1.0, std::ilogb(std::max(size, least_normal(type))) - fraction_bits(type))
          : 1;
  const double below = std::floor(size / step) * step;
  return std::copysign((size - below) / step > noise ? below + step : below, x);
}

double rounded(const Operation& operation, double x, double noise) {
  if (operation.is_stochastic)
    x = stochastic(operation.cast, x, noise);
  return operation.kind == Kind::Floor   ? std::floor(x)
         : operation.kind == Kind::Round ? std::nearbyint(x)
                                         : round_to(operation.cast, x);
}

/// A multiple of the operand rounds elsewhere, so all that is known is how much it can lose.
void round_multiple(const Operation& operation, Chunk& a) {
  const ws_type type = operation.cast;
  const double unit = std::ldexp(0.5, -fraction_bits(type));
  const double least = std::max(operation.flushed_below, least_step(type) / 2);
  const double largest = largest_finite(type);
  for (int64_t i = 0; i < a.count; ++i) {
    const double size = std::fabs(a.value[i]) + a.error[i];
    if (size > largest || (std::isnan(size) && !std::isnan(round_to(type, size))))
      a.error[i] = infinity;
    else if (size > 0)
      a.error[i] += std::max(unit * size, least);
  }
}

} // namespace

void decide(Kind kind, Chunk& a, const Chunk& b) {
  for (int64_t i = 0; i < a.count; ++i) {
    const bool is_open = may_differ(kind, a.value[i], plain_error(a.value[i], a.error[i]),
                                    b.value[i], plain_error(b.value[i], b.error[i]));
    a.value[i] = holds(kind, a.value[i], b.value[i]) ? 1 : 0;
    a.error[i] = is_open ? 1 : 0;
  }
}

void stir(Chunk& state, const Chunk& next) {
  for (int64_t i = 0; i < state.count; ++i) {
    auto bits = static_cast<uint32_t>(static_cast<int64_t>(state.value[i] + next.value[i]));
    bits = (bits ^ bits >> 16) * 0x85ebca6b;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35;
    state.value[i] = bits ^ bits >> 16;
    state.error[i] = state.error[i] == 0 ? 0 : infinity;
  }
}

void round_off(const Operation& operation, Chunk& a, const Chunk& state) {
  if (operation.liberty == Liberty::Rescaled)
    return round_multiple(operation, a);
  for (int64_t i = 0; i < a.count; ++i) {
    const double x = a.value[i];
    const double noise = std::floor(state.value[i] / 256) * 0x1p-24;
    const double y = rounded(operation, x, noise);
    double error = plain_error(x, a.error[i]) + (operation.is_stochastic ? state.error[i] : 0);
    if (error != 0 && error != infinity)
      error = std::max(distance(y, rounded(operation, x - error, noise)),
                       distance(y, rounded(operation, x + error, noise)));
    if (std::fabs(y) - error < operation.flushed_below)
      error = std::max(error, std::fabs(y));
    a.value[i] = y;
    a.error[i] = error;
  }
}

void choose(Chunk& condition, const Chunk& a, const Chunk& b) {
  for (int64_t i = 0; i < condition.count; ++i) {
    const Chunk& chosen = condition.value[i] > 0 ? a : b;
    const Chunk& other = condition.value[i] > 0 ? b : a;
    double error = chosen.error[i];
    if (condition.error[i] != 0)
      error = std::max(error, distance(chosen.value[i], other.value[i]) + other.error[i]);
    condition.value[i] = chosen.value[i];
    condition.error[i] = error;
  }
}

} // namespace wavesmith::host
