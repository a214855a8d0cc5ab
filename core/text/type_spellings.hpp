// The names that other tools and languages give to the element types.
#pragma once

#include <string>

namespace wavesmith::core {

/// "f16" for "FP16", "half" or "torch.float16". An unknown name comes back as it is, and one that
/// could mean several types is refused.
std::string plain_type_name(const std::string& spelling);

} // namespace wavesmith::core
