#include "host/reference/integers.hpp"

namespace wavesmith::host {
namespace {

using formula::Kind;

int64_t minus(uint64_t a, uint64_t b) { return static_cast<int64_t>(a - b); }
int64_t times(uint64_t a, uint64_t b) { return static_cast<int64_t>(a * b); }

int64_t quotient(int64_t a, int64_t b) {
  if (b == 0 || b == -1)
    return times(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (int64_t i = 0; i < exponent; ++i)
    result = times(result, base);
  return result;
}

int64_t result_of(Kind kind, int64_t a, int64_t b) {
  switch (kind) {
  case Kind::Add: return minus(a, minus(0, b));
  case Kind::Subtract: return minus(a, b);
  case Kind::Multiply: return times(a, b);
  case Kind::Divide:
  case Kind::FloorDivide: return quotient(a, b);
  case Kind::Modulo: return b == 0 ? 0 : minus(a, times(b, quotient(a, b)));
  case Kind::Power: return power(a, b);
  case Kind::Min:
  case Kind::FMin: return std::min(a, b);
  case Kind::Max:
  case Kind::FMax: return std::max(a, b);
  case Kind::Negate: return minus(0, a);
  case Kind::Abs: return a < 0 ? minus(0, a) : a;
  case Kind::Relu: return std::max<int64_t>(a, 0);
  case Kind::Less: return a < b ? 1 : 0;
  case Kind::LessEqual: return a <= b ? 1 : 0;
  case Kind::Equal: return a == b ? 1 : 0;
  case Kind::NotEqual: return a != b ? 1 : 0;
  case Kind::And: return a != 0 && b != 0 ? 1 : 0;
  case Kind::Or: return a != 0 || b != 0 ? 1 : 0;
  case Kind::Not: return a == 0 ? 1 : 0;
  default: return a; // Floor and Round
  }
}

double error_of(Kind kind, double a, double ea, double b, double eb) {
  switch (kind) {
  case Kind::Add:
  case Kind::Subtract: return ea + eb;
  case Kind::Multiply: return std::fabs(a) * eb + std::fabs(b) * ea + ea * eb;
  case Kind::Divide:
  case Kind::FloorDivide: return eb == 0 ? ea : infinity;
  case Kind::Modulo: return std::fabs(b) + 2 * eb;
  default: return std::max(ea, eb);
  }
}

} // namespace

void apply_to_i64(Kind kind, int64_t count, Integers& a, const Integers& b) {
  for (int64_t i = 0; i < count; ++i)
    a[i] = result_of(kind, a[i], b[i]);
}

void apply_to_integers(Kind kind, ws_type type, Chunk& a, const Chunk& b) {
  for (int64_t i = 0; i < a.count; ++i) {
    const double x = a.value[i];
    const double y = b.value[i];
    const double reach = kind == Kind::Multiply ? std::fabs(x * y) : std::fabs(x) + std::fabs(y);
    if (type == WS_I64 && !(std::max({reach, std::fabs(x), std::fabs(y)}) <= exact_limit(type))) {
      a.error[i] = infinity;
      continue;
    }
    const int64_t result = result_of(kind, static_cast<int64_t>(x), static_cast<int64_t>(y));
    if (a.error[i] != 0 || b.error[i] != 0) {
      const double error = error_of(kind, x, a.error[i], y, b.error[i]);
      const bool may_wrap = !(std::fabs(static_cast<double>(result)) + error <= exact_limit(type));
      a.error[i] = may_wrap ? infinity : error;
    }
    a.value[i] = static_cast<double>(type == WS_I64 ? result : static_cast<int32_t>(result));
  }
}

double product_in(ws_type type, double a, double b) {
  return type != WS_I32
             ? a * b
             : static_cast<int32_t>(times(static_cast<int64_t>(a), static_cast<int64_t>(b)));
}

} // namespace wavesmith::host
