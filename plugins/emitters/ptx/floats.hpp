// Arithmetic in f32 and f64, and conversions between the types of float.
#pragma once

#include "code.hpp"

#include <wavesmith/expr.hpp>

namespace ptx {

/// A type of 8 bits or fewer takes a word: an integer its value, and a float its code.
Width width_of(ws_type type);
/// Whether instructions convert to a float of this type.
bool has_conversions(ws_type type);

Operand float_literal(Code& code, ws_type type, double value);
/// From f64, i32 or i64. An inexact result is odd, so that a second rounding is right.
Operand to_f32_sticky(Code& code, ws_type from, const Operand& value);
/// Rounds to nearest even.
Operand convert_float(Code& code, ws_type to, ws_type from, const Operand& value);
/// Any operation on floats of `type`, a comparison included, or a step of a recipe.
Operand apply_float(Code& code, ws_opcode opcode, ws_type type, std::span<const Operand> operands);

} // namespace ptx
