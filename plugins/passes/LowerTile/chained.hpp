// The loop of a chain. It skips the steps that have no terms, and masks only those that lack some.
#pragma once

#include <wavesmith/draft/chain.hpp>

namespace wavesmith {

void lower_chain(Op kernel, const Chain& chain);

} // namespace wavesmith
