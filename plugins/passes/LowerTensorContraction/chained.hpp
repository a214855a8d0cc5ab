// The products of a chain. Any order of a summed axis is right if both operands share it. So the
// inner results stay in the lanes that computed them, and the outer products' other operand is read
// in their order.
#pragma once

#include <wavesmith/draft/chain.hpp>

namespace wavesmith::lowering {

void lower_chain(Op kernel, const Chain& chain);

} // namespace wavesmith::lowering
