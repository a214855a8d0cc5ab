// From the sizes that a caller gives, by any of their names, to those of the formula.
#pragma once

#include "core/pipeline/setting.hpp"

#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::host {

/// In the formula's order. Empty where a size is neither given nor fixed.
using OpenSizes = std::vector<std::optional<int64_t>>;

/// Each name must be an index's. Refuses a value that contradicts a fixed size, or another value.
OpenSizes settle_sizes(const formula::Signature& formula,
                       const std::vector<std::pair<std::string, int64_t>>& given);

/// The same for the uses of a flag such as --size, and for a table in a file.
OpenSizes sizes_in_flag(const formula::Signature& formula, const std::string& flag,
                        const std::vector<std::string>& uses);
OpenSizes sizes_in_table(const formula::Signature& formula, const core::Setting& table);

/// "k", or "k/32".
std::string index_text(const formula::Index& index);

} // namespace wavesmith::host
