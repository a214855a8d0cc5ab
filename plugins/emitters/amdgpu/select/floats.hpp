// The floating-point operations and conversions that take more than one instruction.
#pragma once

#include "integers.hpp"

namespace amdgpu {

/// Operands are f32 unless they are pairs.
class Floats {
public:
  explicit Floats(Builder& builder) : builder_(builder), integers_(builder) {}

  /// Correctly rounded, in f32 or f64.
  Operand divide(Operand a, Operand b);
  Operand sqrt(Operand x);
  Operand exp(Operand x);
  Operand tanh(Operand x);
  Operand erf(Operand x);
  Operand sqrt_f64(Operand x);
  Operand exp_f64(Operand x);
  Operand tanh_f64(Operand x);
  Operand erf_f64(Operand x);

  /// An f64 as an f32 whose last bit says that it is inexact, so that it can be rounded once more.
  Operand to_f32_sticky(Operand pair);
  Wide to_i64(Operand pair);
  Operand from_i64(Wide value);

private:
  /// The coefficients start with the highest power's.
  Operand polynomial(Operand x, std::span<const double> coefficients);
  Operand fma(Operand a, Operand b, Operand c);
  Operand where(Operand mask, Operand yes, Operand no);
  Operand clamp(Operand x, float least, float most);
  Operand with_sign(Operand magnitude, Operand of);
  Operand f64(double value);

  // doubles.cpp
  /// e^x = (1 + fraction) * 2^exponent
  struct Exponential {
    Operand fraction;
    Operand exponent;
  };
  Exponential exponential(Operand x);
  Operand expm1(Operand x);
  Operand times(Operand a, Operand b);
  Operand plus(Operand a, Operand b);
  Operand odd_in(Operand x, Operand magnitude);

  Builder& builder_;
  Integers integers_;
};

} // namespace amdgpu
