// The floating-point operations and conversions that take more than one instruction.
#pragma once

#include "integers.hpp"

namespace amdgpu {

/// Operands are f32 unless they are pairs. A 16-bit value lies in the low half of its register, and
/// the high half means nothing.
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
  /// An f64 as an f32 whose last bit says that it is inexact, so that it can be rounded once more.
  Operand to_f32_sticky(Operand pair);
  Wide to_i64(Operand pair);
  Operand from_i64(Wide value);

private:
  /// The coefficients start with the highest power's.
  Operand polynomial(Operand x, std::initializer_list<float> coefficients);
  Operand fma(Operand a, Operand b, Operand c);
  Operand where(Operand mask, Operand yes, Operand no);
  Operand with_sign(Operand magnitude, Operand of);
  Operand f64(double value);

  Builder& builder_;
  Integers integers_;
};

} // namespace amdgpu
