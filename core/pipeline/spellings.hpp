// Turning the usual spellings of types and targets into the plain ones, as files are read.
#pragma once

#include "core/pipeline/files.hpp"

namespace wavesmith::core {

/// Respells the types of a kernel file, or of a target file. What is no type is left to be refused.
void respell_kernel_types(Setting& kernel);
void respell_target_types(Setting& target);

/// The name of the shipped target that `name` means, by its `aliases` and `features`. A path, and
/// a name that no target has, come back as they are.
Setting plain_target_name(const Installation& installation, Setting name);

} // namespace wavesmith::core
