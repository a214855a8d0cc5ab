// Reading a file that may be huge, or endless.
#pragma once

#include <filesystem>
#include <string>

namespace wavesmith::core {

/// All its bytes, or a refusal that names the file and the cause. `most` is a whole number of MiB.
std::string read_at_most(const std::filesystem::path& file, size_t most);

} // namespace wavesmith::core
