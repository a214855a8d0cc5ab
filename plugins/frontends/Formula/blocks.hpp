// A statement such as `S[m,n/32] = max(n: x)` may go block by block, or element by element, with
// each element getting its block's value. The second way lets it share the kernel of a product or
// a norm that `x` comes from.
#pragma once

#include <wavesmith/draft/formula/signature.hpp>

#include <set>

namespace wavesmith::frontend {

/// The indices whose blocks go the second way.
std::set<std::string> spread_indices(const formula::Formula& formula);

} // namespace wavesmith::frontend
