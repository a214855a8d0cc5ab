#include "pairs.hpp"

namespace amdgpu {

Pairs::Field Pairs::field(Expr tile, int element) {
  values_.move_to(op_, elements_.at(element));
  const Piece piece = values_.piece(tile);
  return {builder_.in_vector(piece.word), piece.bit};
}

Operand Pairs::single(Expr value, int element) {
  values_.move_to(op_, elements_.at(element));
  return values_.as_f32(value, false);
}

std::optional<Operand> Pairs::convert_pair(ws_type to, ws_type from, Field first, Expr scale) {
  Formats formats(builder_);
  if (!formats.converts_pairs(from, bool(scale)))
    return std::nullopt;
  // Only the exponent of the scale's f32 counts.
  Operand factor = real(1);
  if (scale) {
    const auto [word, bit] = field(scale, 0);
    factor = apply(WS_SHL, apply(WS_AND, apply(WS_SHR, word, constant(bit)), constant(0xff)),
                   constant(23));
  }
  return formats.widen_pair(from, to, {first.word, first.bit}, factor);
}

} // namespace amdgpu
