// What each opcode computes. Constant folding, launchers and the interpreter all use this.
#pragma once

#include <wavesmith/draft/numeric.hpp>
#include <wavesmith/error.hpp>
#include <wavesmith/types.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace wavesmith {

/// Rounds down. Dividing by zero gives zero, so any expression can be evaluated anywhere.
constexpr int64_t floor_div(int64_t a, int64_t b) {
  if (b == 0)
    return 0;
  if (b == -1)
    return static_cast<int64_t>(0 - static_cast<uint64_t>(a));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

constexpr int64_t floor_mod(int64_t a, int64_t b) {
  if (b == 0 || b == -1)
    return 0;
  return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
}

constexpr int64_t ceil_div(int64_t a, int64_t b) {
  return floor_div(a, b) + (floor_mod(a, b) != 0 ? 1 : 0);
}

/// Before any wrapping to a narrower type. Unary operations ignore `b`.
constexpr int64_t apply_integer(ws_opcode opcode, int64_t a, int64_t b) {
  const auto ua = static_cast<uint64_t>(a);
  const auto ub = static_cast<uint64_t>(b);
  switch (opcode) {
  case WS_NEG: return static_cast<int64_t>(0 - ua);
  case WS_NOT: return a == 0 ? 1 : 0;
  case WS_ABS: return static_cast<int64_t>(a < 0 ? 0 - ua : ua);
  case WS_BIT_WIDTH: return a < 0 ? 0 : static_cast<int64_t>(std::bit_width(ua));
  case WS_ADD: return static_cast<int64_t>(ua + ub);
  case WS_SUB: return static_cast<int64_t>(ua - ub);
  case WS_MUL:
  case WS_SCALE: return static_cast<int64_t>(ua * ub);
  case WS_DIV: return floor_div(a, b);
  case WS_MOD: return floor_mod(a, b);
  case WS_CEIL_DIV: return ceil_div(a, b);
  case WS_MUL_HIGH: return static_cast<int64_t>((ua & UINT32_MAX) * (ub & UINT32_MAX) >> 32);
  case WS_MIN: return std::min(a, b);
  case WS_MAX: return std::max(a, b);
  case WS_SHL: return static_cast<int64_t>(ua << (ub & 63));
  case WS_SHR: return a >> (ub & 63);
  case WS_AND: return a & b;
  case WS_OR: return a | b;
  case WS_XOR: return a ^ b;
  case WS_LT: return a < b ? 1 : 0;
  case WS_LE: return a <= b ? 1 : 0;
  case WS_EQ: return a == b ? 1 : 0;
  case WS_NE: return a != b ? 1 : 0;
  default: fail("opcode {} does not take integers", opcode);
  }
}

/// What the quick functions make of a number that is subnormal in f32.
inline double flushed(double x) { return std::fabs(x) < 0x1p-126 ? std::copysign(0.0, x) : x; }

/// Before rounding to a narrower type. A comparison gives 0 or 1.
inline double apply_real(ws_opcode opcode, double a, double b) {
  switch (opcode) {
  case WS_NEG: return -a;
  case WS_ABS: return std::fabs(a);
  case WS_SQRT: return std::sqrt(a);
  case WS_EXP: return std::exp(a);
  case WS_TANH: return std::tanh(a);
  case WS_ERF: return std::erf(a);
  case WS_FLOOR: return std::floor(a);
  case WS_ROUND: return std::nearbyint(a);
  case WS_LOG: return std::log(a);
  case WS_LOG2: return std::log2(a);
  case WS_EXP2: return std::exp2(a);
  case WS_SIN: return std::sin(a);
  case WS_COS: return std::cos(a);
  case WS_POW: return std::pow(a, b);
  case WS_RSQRT: return 1 / std::sqrt(a);
  case WS_QUICK_RCP: return flushed(1 / flushed(a));
  case WS_QUICK_RSQRT: return 1 / std::sqrt(flushed(a));
  case WS_QUICK_EXP2: return flushed(std::exp2(a));
  case WS_ADD: return a + b;
  case WS_SUB: return a - b;
  case WS_MUL: return a * b;
  case WS_SCALE: return a == 0 ? 0 : a * b;
  case WS_DIV: return a / b;
  case WS_MIN: return std::fmin(a, b);
  case WS_MAX: return std::fmax(a, b);
  case WS_MIN_NAN: return std::isunordered(a, b) ? a + b : std::fmin(a, b);
  case WS_MAX_NAN: return std::isunordered(a, b) ? a + b : std::fmax(a, b);
  case WS_LT: return a < b ? 1 : 0;
  case WS_LE: return a <= b ? 1 : 0;
  case WS_EQ: return a == b ? 1 : 0;
  case WS_NE: return a != b ? 1 : 0;
  default: fail("opcode {} does not take reals", opcode);
  }
}

/// Rounds to nearest even. Integers and 8-bit floats saturate.
inline ws_scalar convert_scalar(ws_type to, ws_type from, ws_scalar value) {
  if (to == WS_I64 && !is_float(from))
    return value;
  const double real = is_float(from) ? value.real : static_cast<double>(value.integer);
  if (to == WS_BOOL)
    return {.integer = real != 0 ? 1 : 0};
  if (to == WS_I64)
    return {.integer = static_cast<int64_t>(encode(WS_I64, real))};
  const double rounded = round_to(to, real);
  return is_float(to) ? ws_scalar{.real = rounded}
                      : ws_scalar{.integer = static_cast<int64_t>(rounded)};
}

/// One node that is no leaf. `type` is the node's, and `operand_type` its first operand's.
inline ws_scalar apply_scalar(ws_opcode opcode, ws_type type, ws_type operand_type,
                              const std::array<ws_scalar, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (opcode == WS_CONVERT)
    return convert_scalar(type, operand_type, a);
  if (opcode == WS_SELECT)
    return a.integer != 0 ? b : c;
  if (opcode == WS_IN_RANGE)
    return {.integer = a.integer >= 0 && a.integer < b.integer ? 1 : 0};
  if (opcode == WS_CALL)
    fail("a call must be expanded before it is evaluated");
  // Memory and other lanes are for the caller to bring in.
  if (opcode == WS_WITHIN || opcode >= WS_LOOKUP)
    return a;
  if (opcode == WS_FMA)
    return {.real = type == WS_F64
                        ? std::fma(a.real, b.real, c.real)
                        : std::fma(static_cast<float>(a.real), static_cast<float>(b.real),
                                   static_cast<float>(c.real))};
  if (is_float(operand_type))
    return convert_scalar(type, WS_F64, {.real = apply_real(opcode, a.real, b.real)});
  const int64_t result = apply_integer(opcode, a.integer, b.integer);
  return {.integer = type == WS_I32 ? static_cast<int32_t>(result) : result};
}

} // namespace wavesmith
