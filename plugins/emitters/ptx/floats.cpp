// Every instruction names its rounding, which keeps ptxas from fusing or reordering them.
#include "floats.hpp"

#include <wavesmith/draft/approximations.hpp>
#include <wavesmith/draft/numeric.hpp>

#include <numbers>

namespace ptx {
namespace {

using namespace wavesmith;

constexpr float log2e = std::numbers::log2e_v<float>;

Operand real(double value) {
  return fmt::format("0f{:08X}", std::bit_cast<uint32_t>(static_cast<float>(value)));
}

class Functions {
public:
  explicit Functions(Code& code) : code_(code) {}

  template <class... Operands> Operand f32(std::string_view opcode, const Operands&... operands) {
    return code_.compute(Width::word, std::string(opcode) + ".f32", operands...);
  }
  Operand compare(std::string_view relation, const Operand& a, const Operand& b) {
    return code_.compute(Width::predicate, fmt::format("setp.{}.f32", relation), a, b);
  }
  Operand where(const Operand& condition, const Operand& yes, const Operand& no) {
    return code_.select(Width::word, condition, yes, no);
  }

  Operand exp(const Operand& x) { return f32("ex2.approx", f32("mul.rn", x, real(log2e))); }

  Operand tanh(const Operand& x) {
    const Operand size = f32("abs", x);
    const Operand square = f32("mul.rn", x, x);
    const Operand series = f32("mul.rn", square, polynomial(square, approximations::tanh_near));
    const Operand near = f32("fma.rn", series, x, x);
    const Operand power = f32("ex2.approx", f32("mul.rn", size, real(2 * log2e)));
    const Operand far =
        f32("fma.rn", f32("rcp.approx", f32("add.rn", power, real(1))), real(-2), real(1));
    const Operand is_far = compare("ge", size, real(approximations::tanh_near_limit));
    return where(is_far, f32("copysign", x, far), near);
  }

  Operand erf(const Operand& x) {
    const Operand size = f32("abs", x);
    const Operand near =
        f32("fma.rn", polynomial(f32("mul.rn", x, x), approximations::erf_near), x, x);
    const Operand past_one =
        f32("add.rn", f32("min", size, real(approximations::erf_far_limit)), real(-1));
    const Operand far =
        f32("sub.rn", real(1), f32("ex2.approx", polynomial(past_one, approximations::erf_far)));
    const Operand is_far = compare("ge", size, real(1));
    return where(is_far, f32("copysign", x, far), near);
  }

private:
  Operand polynomial(const Operand& x, std::span<const double> coefficients) {
    Operand sum = real(coefficients.front());
    for (const double coefficient : coefficients.subspan(1))
      sum = f32("fma.rn", sum, x, real(coefficient));
    return sum;
  }

  Code& code_;
};

} // namespace

Width width_of(ws_type type) {
  switch (type) {
  case WS_BOOL: return Width::predicate;
  case WS_F16:
  case WS_BF16: return Width::half;
  case WS_F32:
  case WS_I32: return Width::word;
  case WS_I64: return Width::wide;
  default: refuse("the type {} is not supported; there are f32, f16 and bf16", type_name(type));
  }
}

Operand float_literal(Code& code, ws_type type, double value) {
  uint64_t bits = 0;
  const Width width = width_of(type);
  write_element(type, &bits, 0, value);
  return code.compute(width, width == Width::half ? "mov.b16" : "mov.b32",
                      fmt::format("{:#x}", bits));
}

Operand convert_float(Code& code, ws_type to, ws_type from, const Operand& value) {
  const Operand single =
      from == WS_F32 ? value
                     : code.compute(Width::word, fmt::format("cvt.f32.{}", type_name(from)), value);
  return to == WS_F32
             ? single
             : code.compute(width_of(to), fmt::format("cvt.rn.{}.f32", type_name(to)), single);
}

Operand apply_float(Code& code, ws_opcode opcode, const Operand& a, const Operand& b) {
  Functions in(code);
  switch (opcode) {
  case WS_NEG: return in.f32("neg", a);
  case WS_ABS: return in.f32("abs", a);
  case WS_SQRT: return in.f32("sqrt.rn", a);
  case WS_EXP: return in.exp(a);
  case WS_TANH: return in.tanh(a);
  case WS_ERF: return in.erf(a);
  case WS_ADD: return in.f32("add.rn", a, b);
  case WS_SUB: return in.f32("sub.rn", a, b);
  case WS_MUL: return in.f32("mul.rn", a, b);
  case WS_DIV: return in.f32("div.rn", a, b);
  case WS_MIN: return in.f32("min", a, b);
  case WS_MAX: return in.f32("max", a, b);
  case WS_MIN_NAN: return in.f32("min.NaN", a, b);
  case WS_MAX_NAN: return in.f32("max.NaN", a, b);
  case WS_LT: return in.compare("lt", a, b);
  case WS_LE: return in.compare("le", a, b);
  case WS_EQ: return in.compare("eq", a, b);
  case WS_NE: return in.compare("neu", a, b);
  case WS_SCALE: {
    const Operand product = in.f32("mul.rn", a, b);
    return in.where(in.compare("eq", a, real(0)), real(0), product);
  }
  default: fail("opcode {} does not take reals", opcode);
  }
}

} // namespace ptx
