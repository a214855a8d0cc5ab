// Contents for integer inputs that serve as lengths, subscripts or labels.
#pragma once

#include "host/check/stream.hpp"
#include "host/check/usage.hpp"

namespace wavesmith::host {

/// In row-major order, as a caller who means well would fill it.
std::vector<double> draw_index_data(const Layout& layout, const Role& role, const Stream& stream);

/// Replaces some values by those that no caller should give, up to the ends of the type.
void spoil_index_data(std::vector<double>& values, ws_type type, const Stream& stream);

} // namespace wavesmith::host
