// Floating-point operations on operands, and the conversions that take several instructions.
#pragma once

#include "integers.hpp"

#include <wavesmith/draft/recipe.hpp>

namespace amdgpu {

/// Operands are f32 unless they are pairs. They may have the modifiers for a sign, as may results.
class Floats {
public:
  explicit Floats(Builder& builder) : builder_(builder), integers_(builder) {}

  /// An opcode on floats of `type`, or a step of a recipe. A comparison gives a mask. Minima and
  /// maxima take any number of operands.
  Operand apply(ws_opcode opcode, ws_type type, std::span<const Operand> operands);
  /// The same number in its own bits, with no modifier.
  Operand plain(Operand x);
  /// The same, as the two halves of an f64.
  Wide plain_halves(Operand pair);

  /// An f64 as an f32 whose last bit says that it is inexact, so that it can be rounded once more.
  Operand to_f32_sticky(Operand pair);
  Wide to_i64(Operand pair);
  Operand from_i64(Wide value);

private:
  class Steps;

  Operand follow_recipe(ws_opcode opcode, ws_type type, std::span<const Operand> operands);
  /// Correctly rounded.
  Operand divide(Operand a, Operand b);
  Operand sqrt_f32(Operand x);
  Operand sqrt_f64(Operand x);
  Operand extreme(bool is_min, std::span<const Operand> operands);
  Operand extreme_or_nan(bool is_min, std::span<const Operand> operands);
  Operand fma(Operand a, Operand b, Operand c);
  Operand where(Operand mask, Operand yes, Operand no);
  Operand with_sign(Operand magnitude, Operand of);
  Operand f64(double value);

  Builder& builder_;
  Integers integers_;
  std::map<std::pair<ws_opcode, ws_type>, std::optional<wavesmith::recipe::Term>> recipes_;
};

} // namespace amdgpu
