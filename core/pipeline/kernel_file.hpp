// Kernel files, as docs/kernel-files.md describes them.
#pragma once

#include "core/pipeline/setting.hpp"

#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::core {

std::vector<std::string> kernel_file_keys();
/// Refuses a kernel name that could not name files and symbols.
void check_kernel_name(const Setting& name);
/// With its types in their plain spellings. An unknown key is refused, unless it `drops_others`.
Setting parse_kernel_file(std::string_view text, const std::string& file, bool drops_others);

/// Of a graph's header. It refuses with a formula::KeyError.
formula::Signature signature_within_limits(Value header);
/// The file and line of the key at fault, or of the nearest table around it.
std::string place_of(const formula::KeyError& error, const Setting& source);

} // namespace wavesmith::core
