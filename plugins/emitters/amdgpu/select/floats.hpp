// The floating-point operations and conversions that take more than one instruction.
#pragma once

#include "integers.hpp"

namespace amdgpu {

/// Operands are f32 unless they are pairs. A narrower value lies in the low bits of its register,
/// and the other bits mean nothing.
class Floats {
public:
  explicit Floats(Builder& builder) : builder_(builder), integers_(builder) {}

  /// Correctly rounded, in f32 or f64.
  Operand divide(Operand a, Operand b);
  Operand sqrt(Operand x);
  Operand exp(Operand x);
  Operand tanh(Operand x);
  Operand erf(Operand x);

  Operand to_bf16(Operand x);
  /// `kind` is 0 for fp8 and 1 for bf8, whose largest value is `most`.
  Operand to_fp8(Operand x, int kind, float most);
  /// An f64 as an f32 whose last bit says that it is inexact, so that it can be rounded once more.
  Operand to_f32_sticky(Operand pair);
  Wide to_i64(Operand pair);
  Operand from_i64(Wide value);

private:
  /// The coefficients start with the highest power's.
  Operand polynomial(Operand x, std::initializer_list<float> coefficients);
  Operand fma(Operand a, Operand b, Operand c);
  Operand where(Operand mask, Operand yes, Operand no);
  Operand clamp(Operand x, float least, float most);
  Operand with_sign(Operand magnitude, Operand of);
  Operand f64(double value);

  Builder& builder_;
  Integers integers_;
};

} // namespace amdgpu
