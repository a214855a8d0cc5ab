// The names that a formula's parameters have in C and C++.
#pragma once

#include <string>
#include <vector>

namespace launcher {

/// Distinct names that both languages allow, one for each identifier in `wanted`. A name is kept if
/// it can be; of two that are the same, the earlier one is.
std::vector<std::string> field_names(const std::vector<std::string>& wanted);

} // namespace launcher
