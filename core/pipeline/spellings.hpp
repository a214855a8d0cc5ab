// Turning the usual spellings of types and targets into the plain ones, as files are read.
#pragma once

#include "core/pipeline/files.hpp"

namespace wavesmith::core {

/// Respells the types of a kernel file, or of a target file. What is no type is left to be refused.
void respell_kernel_types(Setting& kernel);
void respell_target_types(Setting& target);

struct ShippedTarget {
  std::string file;    ///< without its extension
  std::string product; ///< empty for the one that the file itself describes
};

/// What `name` means, by the targets' `aliases`, `products` and `features`. A path, and a name that
/// no target has, come back as the file.
ShippedTarget find_shipped_target(const Installation& installation, const Setting& name);
/// The product's name if it has one of its own, and else the file's.
Setting plain_target_name(const Installation& installation, Setting name);

} // namespace wavesmith::core
