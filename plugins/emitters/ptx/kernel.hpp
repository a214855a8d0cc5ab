// Translates a kernel's operations, one by one and in order.
#pragma once

#include <wavesmith/op.hpp>

namespace ptx {

/// The kernel's `.entry`.
std::string write_kernel(wavesmith::Op kernel, const std::string& symbol);

} // namespace ptx
