// Operands that tile copies cannot take as they lie: unaligned rows, gathers, other orders and
// types. Where their elements are used often enough, an earlier kernel writes them out plainly.
#pragma once

#include "values.hpp"

namespace wavesmith::fusion {

/// Has the products of a kernel with these stores read such an operand from a tile of its own, and
/// returns that. Nothing if there is none, or too little to gain.
Tiles operand_to_relay(const Values& values, const Ops& products, const Ops& stores);

} // namespace wavesmith::fusion
